"""Which conversations the qualification uses."""

from collections.abc import Sequence

from frameworks.models import Study
from frameworks.models.conversation import ConversationQuerySet
from frameworks.studies.gold_sets import gold_conversations


def candidates(study: Study, practice: Sequence[str]) -> ConversationQuerySet:
    """Return the conversations that the qualification can use, in the order that it uses them."""
    return (
        gold_conversations(study, compared=True)
        .filter(is_example=False)
        .exclude(match_key__in=practice)
    )
