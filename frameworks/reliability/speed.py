"""Detects a rater who often takes less time than reading and answering would need."""

from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Floats

WORDS_A_MINUTE = 600  # skimming, at well over twice an ordinary pace
SECONDS_A_QUESTION = 0.5
_MIN_QUICK_COUNT = 5
_MIN_QUICK_SHARE = 0.4


class Speeding(NamedTuple):
    quick: int  # conversations that took less time than they need
    timed: int  # conversations with a recorded time
    seconds: float  # the median time that the quick conversations took
    needed: float  # the median time that they need


def speeding(seconds: Floats, words: Floats, questions: Floats) -> Speeding | None:
    """Return the evidence of speeding, or None. Each array has an entry for each conversation."""
    needed = words * 60 / WORDS_A_MINUTE + questions * SECONDS_A_QUESTION
    quick = seconds < needed
    if quick.sum() < max(_MIN_QUICK_COUNT, _MIN_QUICK_SHARE * len(seconds)):
        return None
    medians = (float(np.median(times[quick])) for times in (seconds, needed))
    return Speeding(int(quick.sum()), len(seconds), *medians)
