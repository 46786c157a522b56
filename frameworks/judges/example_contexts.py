"""Keeping what a judge rates apart from the examples in its prompt.

The pairs of one context share their opening, and often a whole conversation. An example that shows
a reply winning would give away a part of the answer to the others, so they are left out with it.
"""

from collections.abc import Collection

from django.db.models import Q

from frameworks.models import Judge, Study
from frameworks.models.conversation import ConversationQuerySet
from frameworks.studies.fields import fields_of_singles
from frameworks.studies.systems import contexts_of


def contexts_of_pairs(study: Study) -> dict[int, frozenset[str | int]]:
    """Return the contexts of each pair's two conversations. One with no context is its own."""
    if not (pairs := study.conversations.pair_rows()):
        return {}
    known = contexts_of(study, fields_of_singles(study), {pk for _, *two in pairs for pk in two})
    return {pk: frozenset(known.get(one) or one for one in two) for pk, *two in pairs}


def pairs_near(study: Study, chosen: Q) -> list[int]:
    """List the pairs that share a context with a `chosen` pair, and the chosen ones themselves."""
    if not study.has_pairs or not (pks := study.items.filter(chosen).values_list("pk", flat=True)):
        return []
    contexts = contexts_of_pairs(study)
    taken = frozenset().union(*(contexts[pk] for pk in pks))
    return [pk for pk, own in contexts.items() if own & taken]


def given_away(study: Study, keys: Collection[str]) -> Q:
    """Match what a prompt gives away, if it has the codebook's examples and those with `keys`."""
    is_shown = Q(match_key__in=keys) | Q(is_example=True)
    return is_shown | Q(pk__in=pairs_near(study, is_shown))


def ratable(study: Study, judge: Judge | None) -> ConversationQuerySet:
    """Return all that this judge may rate, or that one with no gold examples may."""
    return study.items.with_text().exclude(given_away(study, judge.examples if judge else []))
