"""These tests send their requests through a judge, whose stored replies show every outcome."""

from tests.judges.conftest import endpoint, judge, study  # noqa: F401
