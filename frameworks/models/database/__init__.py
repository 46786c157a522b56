"""Where the ORM is too slow or not enough: plain SQL, writes of many rows, and locks."""
