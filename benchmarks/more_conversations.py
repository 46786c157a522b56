"""How often a verdict is decided after as many more conversations as Attune estimated."""

from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.measuring import show, sized
from frameworks.reliability import panel_verdict

_MEMBERS_NOISE = 0.7
_MOST = 5000
_TRIALS = sized(200, tiny=1)
# A rater as good as the members, one near the margin, and one a little below it.
NOISES = (0.7, 0.85, 1.0)


def share_decided(
    conversations: int, noise: float, dimensions: int, trials: int, **rule: Any
) -> float:
    """Return the share of `trials` undecided studies that the advised extra ratings decided."""
    generator = np.random.default_rng([conversations, dimensions, round(noise * 100)])
    decided: list[bool] = []

    def rate(size: int) -> np.ndarray:
        level = generator.normal(3, 1, (dimensions, size, 1))
        return generator.normal(level, [noise, *[_MEMBERS_NOISE] * 3]).round().clip(1, 5)

    def judge(ratings: np.ndarray) -> tuple[str, int | None]:
        given = {str(at): (one[:, 0], one[:, 1:]) for at, one in enumerate(ratings)}
        found = panel_verdict(given, **rule)
        return found.verdict, found.more_conversations

    while len(decided) < trials:
        if more := judge(first := rate(conversations))[1]:
            later = np.concatenate([first, rate(min(more, _MOST))], axis=1)
            decided.append(judge(later)[0] != "undecided")
    return float(np.mean(decided))


def run(scratch: Path) -> None:
    for dimensions in (1, 6):
        for conversations in (20, 50):
            for noise in NOISES:
                what = f"{dimensions} dimensions, {conversations} conversations, noise {noise}"
                show(what, share_decided(conversations, noise, dimensions, _TRIALS), least=0.8)
        for rule in ({"so_far": True}, {"variants": 10}):
            for noise in NOISES:
                what = f"{dimensions} dimensions, 50 conversations, noise {noise}, {rule}"
                show(what, share_decided(50, noise, dimensions, _TRIALS, **rule), least=0.8)
