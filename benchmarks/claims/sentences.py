"""What Compare groups says and marks when no group differs, and the judge favours none.

The slower cases use a half to a tenth of the studies, and print how many.
"""

from unittest.mock import patch

import numpy as np

from benchmarks.measuring import show
from benchmarks.simulated import (
    SHAPES,
    Design,
    fewer,
    rated,
    show_false_claims,
)
from frameworks.reliability.answers import Floats
from frameworks.reports.data import in_progress
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.results import finding
from frameworks.reports.results.finding_sentences import sentences_on
from frameworks.wording import counted

_DIMENSIONS, _CONTEXTS = 6, 30
_A_THIRD = fewer(3)  # of the studies
_LOOKS = (20, 24, 28, 34, 40, 48, 56, 66, 78, 90, 104, 120, 140, 160, 180, 200)


def run() -> None:
    _six_dimensions()
    _many_systems()
    _live_page()


def _six_dimensions() -> None:
    design, generator = _two_groups(200), np.random.default_rng(1)

    def studies(mean: float, difference: float = 0, count: int = _A_THIRD) -> list[list[str]]:
        """Return the sentences on each dimension. An expert rated 60, and a judge all."""
        found = []
        for _ in range(count):
            levels = generator.normal(mean, 0.8, (200, _DIMENSIONS))
            levels[::2, 0] += difference
            ratings = {name: rated(generator, levels) for name in design.raters}
            ratings["expert"][60:] = np.nan
            found.append(_said(design.analysis(ratings, field="system")))
        return found

    for shape, mean in SHAPES.items():
        said, what = studies(mean), f"on any of six dimensions, {shape}"
        show_false_claims(f"groups differ {what}", [any(map(_differs, own)) for own in said])
        show_false_claims(f"a judge favours {what}", [any(map(_favours, own)) for own in said])
    found = [_differs(own[0]) for own in studies(3, 0.8, fewer(10))]
    show("% found: a difference of 0.8 on one of six", 100 * float(np.mean(found)))
    design.study.primary_dimension = design.study.dimensions[0].key
    show_false_claims("groups differ on the primary one", [_differs(own[0]) for own in studies(3)])


def _many_systems() -> None:
    """One expert rates each system's reply to each context."""
    generator = np.random.default_rng(2)
    for systems, dimensions, share in ((4, 1, 1), (6, 1, 2), (16, 1, 3), (7, _DIMENSIONS, 4)):
        replies = [
            {"system": f"s{system}", "context_id": f"q{context}"}
            for context in range(_CONTEXTS)
            for system in range(systems)
        ]
        design, has_star = Design(replies, {"expert": "expert"}, ["expert"]), []
        for _ in range(fewer(share)):
            levels = generator.normal(3, 0.8, (_CONTEXTS, dimensions)).repeat(systems, axis=0)
            analysis = design.analysis({"expert": rated(generator, levels)}, field="system")
            rows = (row for one in finding.findings_in(analysis) for row in one.tested())
            has_star.append(any(row["is_clear"] for row in rows))
        what = f"any pair of {systems} equal systems differs, on {counted(dimensions, 'dimension')}"
        show_false_claims(what, has_star)


def _live_page() -> None:
    """A reader looks as an expert's ratings arrive, and stops at the first difference."""
    design, generator = _two_groups(_LOOKS[-1]), np.random.default_rng(3)

    def differs(answers: Floats, count: int) -> bool:
        given = np.where(np.arange(len(answers))[:, None] < count, answers, np.nan)
        progress = in_progress.RATING if count < len(answers) else in_progress.COMPLETE
        with patch.object(finding, "progress_of", lambda *_: progress):
            return any(map(_differs, _said(design.analysis({"expert": given}, field="system"))))

    stops = []
    for _ in range(fewer(5)):
        answers = rated(generator, generator.normal(3, 0.8, (_LOOKS[-1], 1)))
        stops.append(any(differs(answers, count) for count in _LOOKS))
    show_false_claims(f"groups differ at any of {len(_LOOKS)} looks at a live page", stops)


def _two_groups(size: int) -> Design:
    fields = [{"system": "AB"[at % 2]} for at in range(size)]
    return Design(fields, {"expert": "expert", "judge": "llm"}, ["expert"])


def _said(analysis: Analysis) -> list[str]:
    """Return the page's sentences for each dimension that a reader can choose."""
    each = (sentences_on(one) for one in finding.findings_in(analysis))
    return [" ".join([one.headline, *one.details]) for one in each if one]


def _differs(said: str) -> bool:
    return "may be chance" not in said


def _favours(said: str) -> bool:
    return "favours “" in said
