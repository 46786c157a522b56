"""Whether a rater often takes less time than reading and answering would."""

from typing import NamedTuple

import numpy as np

from frameworks.reliability.answers import Floats

WORDS_A_MINUTE = 600  # skimming, at well over twice an ordinary pace
SECONDS_A_QUESTION = 0.5
_FEWEST = 5
_LEAST_SHARE = 0.4


class Speeding(NamedTuple):
    quick: int
    timed: int
    seconds: float  # the median of the quick ones
    needed: float  # the median of what those need


def speeding(seconds: Floats, words: Floats, questions: Floats) -> Speeding | None:
    """One entry for each timed conversation."""
    needed = words * 60 / WORDS_A_MINUTE + questions * SECONDS_A_QUESTION
    quick = seconds < needed
    if quick.sum() < max(_FEWEST, _LEAST_SHARE * len(seconds)):
        return None
    medians = (float(np.median(times[quick])) for times in (seconds, needed))
    return Speeding(int(quick.sum()), len(seconds), *medians)
