"""The database as a whole: getting it ready, upgrading it, backing it up and restoring it."""
