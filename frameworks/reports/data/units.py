"""Finds a study's independent units, which its confidence intervals and tests are based on.

A unit is a participant, a context or a single conversation. Pairs that share a conversation are
in one unit.
"""

from dataclasses import replace
from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from frameworks.models.chat import PARTICIPANT
from frameworks.reliability.answers import CONVERSATIONS, Ints, Units
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.participants import participants_in
from frameworks.studies.fields import PARTICIPANT_NAMES, Values, fields_of_singles, with_usual_names
from frameworks.studies.systems import contexts_of, named_field

CONTEXT = "context"
# With fewer contexts than this, contexts are not used as the independent units. So few are treated
# as the study's fixed scenarios, and not as a random sample.
_FEW_CONTEXTS = 5
_SINGLE_PAIRS = replace(CONVERSATIONS, name="pair")
_LINKED_PAIRS = replace(CONVERSATIONS, name="independent comparison")
# Caches each analysis's units. The keys are weak, so an entry is dropped with its analysis.
_found: WeakKeyDictionary[Analysis, Units] = WeakKeyDictionary()


def units_of(analysis: Analysis) -> Units:
    """Return the independent units, such as participants, for this analysis's intervals and tests.

    Conversations in the same unit are not treated as independent of each other.
    """
    if analysis.whole and analysis.whole.unit == analysis.unit:
        return units_of(analysis.whole)
    if analysis not in _found:
        units = _find_units(analysis)
        _found[analysis] = _of_pairs(analysis, units) if _has_pairs(analysis) else units
    return _found[analysis]


def _find_units(analysis: Analysis) -> Units:
    """Decide what the independent units are.

    The reader's choice comes first. Without one, use the first of these that the study has:
    participants, contexts shared by several conversations, or single conversations.
    """
    remember = analysis.snapshot.remember
    if analysis.unit:
        return remember(("unit", analysis.unit), partial(_chosen, analysis))
    return (
        remember("participants", partial(_participants, analysis))
        or _seekers(analysis)
        or remember("shared contexts", partial(_shared_contexts, analysis))
        or CONVERSATIONS
    )


def contexts_in(analysis: Analysis) -> Units:
    """Return each conversation's or pair's context, whether or not that is the study's unit.

    A pair whose two conversations have different contexts joins those contexts into one.
    """

    def read() -> Units:
        if _has_pairs(analysis):
            sides = _sides(analysis)[:, 1:].ravel().tolist()
            contexts = contexts_of(analysis.study, fields_of_singles(analysis.study), sides)
            return _joined(analysis, _numbered(CONTEXT, contexts))
        every = analysis.snapshot.conversations.by_number
        return _numbered(
            CONTEXT, contexts_of(analysis.study, fields.descriptions_of(analysis), every)
        )

    return analysis.snapshot.remember("contexts", read)


def _has_pairs(analysis: Analysis) -> bool:
    return analysis.study.pk is not None and analysis.study.has_pairs


def _of_pairs(analysis: Analysis, units: Units) -> Units:
    """Merge the units whose pairs share a conversation, unless the reader chose single pairs."""
    if units is CONVERSATIONS:
        if analysis.unit:
            return _SINGLE_PAIRS
        contexts = contexts_in(analysis)
        if len(np.unique(contexts.numbers)) >= _FEW_CONTEXTS:
            return contexts
        units = _LINKED_PAIRS
    return analysis.snapshot.remember(("joined", units), partial(_joined, analysis, units))


def _sides(analysis: Analysis) -> Ints:
    """Return a row for each pair, in order: its primary key and those of its two conversations."""
    pairs = analysis.snapshot.conversations_in(analysis.study).order_by("pk")
    return analysis.snapshot.facts.once(
        "sides",
        lambda: np.array(pairs.pair_rows(), np.int64).reshape(-1, 3),
    )


def _joined(analysis: Analysis, units: Units) -> Units:
    """Group the pairs that are linked, directly or through others, by a conversation or a unit.

    `units` may group the pairs, or their conversations.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    sides = _sides(analysis)
    nodes, places = np.unique(units.of(sides.ravel()), return_inverse=True)
    pair, first, second = places.reshape(-1, 3).T
    links = np.ones(2 * len(pair)), (np.tile(pair, 2), np.append(first, second))
    _, group = connected_components(coo_array(links, shape=(len(nodes),) * 2), directed=False)
    groups = zip(sides[:, 0].tolist(), map(str, group[pair].tolist()), strict=True)
    return _numbered(units.name, dict(groups))


def _chosen(analysis: Analysis) -> Units:
    """Return the units that the reader named: a field, the context or the conversation."""
    own = fields.fields_of(analysis)
    if analysis.unit not in own:
        if analysis.unit in (CONVERSATIONS.name, "conversation_id", analysis.study.item_word):
            return CONVERSATIONS
        if analysis.unit == CONTEXT:
            return contexts_in(analysis)
    return _numbered(*named_field(analysis.study, own, analysis.unit))


def _participants(analysis: Analysis) -> Units | None:
    """Group the conversations by a participant field in their metadata, such as `user_id`.

    A study with chats uses its own participant field. Elsewhere a field is used only if it has
    several participants, and some have several conversations. Return None if no field fits.
    """
    own = fields.descriptions_of(analysis)
    if analysis.study.has_chats and PARTICIPANT in own:
        return _numbered(PARTICIPANT, own[PARTICIPANT])
    for name, values in with_usual_names(own, PARTICIPANT_NAMES):
        if 1 < len(set(values.values())) < len(values):
            return _numbered(name, values)
    return None


def _seekers(analysis: Analysis) -> Units | None:
    """Group the conversations by the participant who rated them (a rater of kind "self").

    Return None unless there are several participants, and some have several conversations.
    """
    rated = [analysis.conversations_of(rater) for rater in participants_in(analysis)]
    if not 1 < len(rated) < sum(map(len, rated)):
        return None
    whose = {pk: str(at) for at, own in enumerate(rated) for pk in own.tolist()}
    key = "seekers", *(own.tobytes() for own in rated)
    return analysis.snapshot.remember(key, partial(_numbered, PARTICIPANT, whose))


def _shared_contexts(analysis: Analysis) -> Units | None:
    """Group the conversations by the context that they reply to.

    Return None if there are too few contexts, or if no context has more than one conversation.
    """
    if analysis.study.pk is None:  # An unsaved study, read from a ratings file, has no contexts.
        return None
    contexts = contexts_in(analysis)
    count = len(np.unique(contexts.numbers))
    return contexts if _FEW_CONTEXTS <= count < len(contexts.numbers) else None


def _numbered(name: str, values: Values) -> Units:
    """Make a unit of each distinct value, numbered by the first conversation that has it."""
    firsts: dict[str, int] = {}
    conversations = sorted(pk for pk, value in values.items() if value)
    numbers = [firsts.setdefault(values[pk], pk) for pk in conversations]
    return Units(name, np.array(conversations, np.int64), np.array(numbers, np.int64))
