"""Scoring a qualification against the panel. This loads NumPy, so it is imported on use."""

from collections.abc import Sequence
from typing import Any

from frameworks.models import Phase, Qualification, Rater, Status, Study
from frameworks.qualification.conversations import candidates
from frameworks.reliability.qualification import QualificationScore, qualification_score
from frameworks.reports.analysis import Analysis
from frameworks.studies import gold_sets


def result_of(rater: Rater) -> tuple[Qualification, dict[str, Any]]:
    """Score a rater's qualification. Returns the outcome, and the figures to store with it."""
    study = Study.objects.get(pk=rater.study_id)
    done = rater.submissions.filter(phase=Phase.QUALIFICATION, status=Status.SUBMITTED)
    conversations = list(done.values_list("conversation", flat=True))
    share = study.qualification_percent / 100
    scored = _score(study, rater, conversations)
    result: dict[str, Any] = {"conversations": len(conversations), **scored._asdict()}
    if len(conversations) < study.qualification_size:
        note = (
            f"They rated {len(conversations)} of {study.qualification_size}, and no gold is left."
        )
        return Qualification.UNDECIDED, result | {"note": note}
    if (passes := scored.passes(share)) is None:
        note = "The panel does not agree better than chance on these conversations."
        return Qualification.UNDECIDED, result | {"note": note}
    result["needed"] = share * (scored.panel_kappa or 0)
    return Qualification.PASSED if passes else Qualification.FAILED, result


def panel_kappa(study: Study, practice: Sequence[str], size: int) -> float | None:
    """Return the panel's own mean kappa on the conversations that the qualification uses."""
    conversations = list(candidates(study, practice).values_list("pk", flat=True)[:size])
    return _score(study, None, conversations).panel_kappa


def _score(study: Study, rater: Rater | None, conversations: list[int]) -> QualificationScore:
    analysis = Analysis.of(study, gold_sets.chosen(study))
    if not analysis.members:
        return QualificationScore(None, None)
    dimensions = [
        (
            analysis.sides(None, rater, d) if rater else (analysis.answers(None, d),) * 2,
            [analysis.sides(None, member, d) for member in analysis.members],
        )
        for d in analysis.dimensions
    ]
    return qualification_score(dimensions, conversations)
