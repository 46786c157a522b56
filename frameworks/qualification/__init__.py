"""The test that a new rater must pass before their ratings count."""
