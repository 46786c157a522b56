"""Whether a rater's work counts: exclusion, withdrawal and the result of their qualification."""

from typing import Any

from django.db import transaction
from django.utils import timezone

from frameworks.models import Qualification, Rater

ASKED_BY_RATER = "They withdrew, and asked that their ratings not be used."


@transaction.atomic
def withdraw(rater: Rater, *, keep_ratings: bool) -> None:
    """The rater's own choice to leave."""
    now = timezone.now()
    unused = {} if keep_ratings else {"excluded_at": now, "exclusion_reason": ASKED_BY_RATER}
    _change(rater, withdrawn_at=now, **unused)


@transaction.atomic
def record_qualification(rater: Rater, outcome: Qualification, **result: Any) -> None:
    """`result` holds the other fields of a `QualificationResult`."""
    rater.results.create(outcome=outcome, **result)
    _change(rater, qualification=outcome)


def _change(rater: Rater, **fields: Any) -> None:
    Rater.objects.filter(pk=rater.pk).update(**fields)
    rater.refresh_from_db(fields=list(fields))
    rater.study.advance()
