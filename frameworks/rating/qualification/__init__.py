"""The qualification: a test on gold conversations that a new rater must pass to be counted."""

from frameworks.rating.qualification.conversations import is_required, remaining, waits_for_gold
from frameworks.rating.qualification.outcome import record, score_if_complete

__all__ = ["is_required", "record", "remaining", "score_if_complete", "waits_for_gold"]
