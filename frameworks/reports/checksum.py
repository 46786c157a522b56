"""A short fingerprint of a set of ratings, by which a published figure can be pinned.

It is a sum of 64-bit hashes, one for each (conversation id, turn, rater, dimension, value), so it
is the same on any machine and in any order of arrival. It detects accidents, not forgery.
"""

from collections.abc import Iterable
from functools import partial

import numpy as np

from frameworks.reliability.answers import ITEM_BASE, Answers
from frameworks.reports.snapshot import Snapshot, text_hash


def checksum(snapshot: Snapshot, columns: Iterable[tuple[str, str, Answers]]) -> str:
    """`columns` holds a rater's name, a dimension's key and their answers."""
    total = sum(
        snapshot.remember(("checksum", answers), partial(_sum, snapshot, answers))
        * (text_hash(f"{rater}\n{dimension}") | 1)
        for rater, dimension, answers in columns
    )
    return f"{total % 2**64:016x}"


def _sum(snapshot: Snapshot, answers: Answers) -> int:
    turns = (answers.items % ITEM_BASE).astype(np.uint64)
    places = _mixed(snapshot.conversations.hashes(answers.conversations) + turns)
    return int(_mixed(places ^ (answers.values + 0.0).view(np.uint64)).sum())


def _mixed(x: np.ndarray) -> np.ndarray:
    """The finaliser of SplitMix64 (Steele, Lea and Flood 2014)."""
    x = (x ^ (x >> 30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> 27)) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> 31)
