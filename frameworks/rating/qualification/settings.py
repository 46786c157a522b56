"""Checking a manager's settings for the qualification, and switching it off."""

from collections.abc import Sequence

from frameworks.models import Qualification, Study
from frameworks.rating.qualification.conversations import candidates
from frameworks.rating.qualification.outcome import record
from frameworks.refusal import Refusal


def require_possible(study: Study, practice: Sequence[str], size: int) -> None:
    """Refuse a qualification that has too few conversations, or no pass mark to set."""
    from frameworks.rating.qualification.scoring import panel_kappa

    if (have := candidates(study, practice).count()) < size:
        raise Refusal(
            f"The qualification needs {size} conversations that two members of the default "
            f"gold set have rated, besides those for practice. There are {have}."
        )
    if (panel_kappa(study, practice, size) or 0) <= 0:
        raise Refusal(
            "The panel does not agree better than chance on these conversations, so it sets "
            "no bar. Use more conversations, or another gold set."
        )


def switch_off(study: Study) -> None:
    """Let the raters who are in the middle of the qualification go on to the main work."""
    for rater in study.raters.filter(qualification=Qualification.PENDING):
        record(rater, Qualification.NOT_ASKED, note="The qualification was switched off.")
