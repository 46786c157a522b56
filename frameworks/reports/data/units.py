"""Finds what a study's intervals take as independent: participants, contexts or conversations."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from frameworks.models.chat import PARTICIPANT
from frameworks.reliability.answers import CONVERSATIONS, Units
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.participants import participants_in
from frameworks.studies.fields import Values, with_usual_names
from frameworks.studies.systems import contexts_of, named_field

CONTEXT = "context"
# Fewer contexts than this are taken as the study's fixed scenarios, and not as a random sample.
_FEW_CONTEXTS = 5
# Each analysis's units are found once, and forgotten together with the analysis.
_found: WeakKeyDictionary[Analysis, Units] = WeakKeyDictionary()


def units_of(analysis: Analysis) -> Units:
    """Return what every interval and test of this analysis takes as independent."""
    if analysis not in _found:
        _found[analysis] = _find_units(analysis)
    return _found[analysis]


def _find_units(analysis: Analysis) -> Units:
    """Use the reader's unit, else the participant, else shared contexts, else the conversation."""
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
    """Return each conversation's context, whether or not that is the study's unit."""

    def read() -> Units:
        every = analysis.snapshot.conversations.by_number
        return _numbered(
            CONTEXT, contexts_of(analysis.study, fields.descriptions_of(analysis), every)
        )

    return analysis.snapshot.remember("contexts", read)


def _chosen(analysis: Analysis) -> Units:
    """Return the units that the reader named: a field, the context or the conversation."""
    own = fields.fields_of(analysis)
    if analysis.unit not in own:
        if analysis.unit in (CONVERSATIONS.name, "conversation_id"):
            return CONVERSATIONS
        if analysis.unit == CONTEXT:
            return contexts_in(analysis)
    return _numbered(*named_field(analysis.study, own, analysis.unit))


def _participants(analysis: Analysis) -> Units | None:
    """Take the participant from a field with a usual name, if some have several conversations."""
    own = fields.descriptions_of(analysis)
    if analysis.study.has_chats and PARTICIPANT in own:
        return _numbered(PARTICIPANT, own[PARTICIPANT])
    for name, values in with_usual_names(own, fields.PARTICIPANT_NAMES):
        if 1 < len(set(values.values())) < len(values):
            return _numbered(name, values)
    return None


def _seekers(analysis: Analysis) -> Units | None:
    """Take raters of kind self as the participants, if each rated conversations of their own."""
    rated = [analysis.conversations_of(rater) for rater in participants_in(analysis)]
    if not 1 < len(rated) < sum(map(len, rated)):
        return None
    whose = {pk: str(at) for at, own in enumerate(rated) for pk in own.tolist()}
    key = "seekers", *(own.tobytes() for own in rated)
    return analysis.snapshot.remember(key, partial(_numbered, PARTICIPANT, whose))


def _shared_contexts(analysis: Analysis) -> Units | None:
    """Take the contexts as the units, if there are enough and some have several conversations."""
    if analysis.study.pk is None:  # a file under `attune score`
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
