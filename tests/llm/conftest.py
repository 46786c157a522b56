"""These tests send requests as a judge does: directly with `ask`, or in a run with `judge`."""

from tests.judges.conftest import ask, endpoint, judge, study  # noqa: F401
