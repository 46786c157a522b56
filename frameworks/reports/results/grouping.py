"""Sorts a study's conversations into the groups that are compared."""

import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from frameworks.refusal import Refusal
from frameworks.reliability.answers import CONVERSATIONS, Floats, Ints, Units
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.units import CONTEXT, contexts_in, units_of
from frameworks.studies.fields import (
    MOST_GROUPS,
    Values,
    as_groups,
    in_natural_order,
    usual_names,
)
from frameworks.studies.systems import CONTEXT_NAMES, named_field
from frameworks.wording import quoted

ALL = "all"
CONVERSATION = CONVERSATIONS.name


class Remark(str):
    """A note that explains how a figure is made. A page shows any other note as a caution."""

    __slots__ = ()


def without_count(note: str) -> str:
    """Return a note without its closing count in brackets, and without a full stop."""
    return re.sub(r"( \([\d,]+\))?\.?$", "", note)


@dataclass(frozen=True, eq=False)
class Grouping:
    """The conversations that have a value of the field, by primary key, and each one's group."""

    field: str
    labels: list[str]
    conversations: Ints
    groups: Ints
    # For a numeric field, each conversation's value. All the conversations are then in one group.
    x: Floats | None = None
    unshared: int = 0  # how many conversations were left out because a group lacks their context


def grouping_by(analysis: Analysis, field: str) -> Grouping:
    """Sort the conversations into groups by their value of `field`.

    If `field` is empty, group them by the system that replied. If the study names no systems, put
    them all in one group.
    """
    remember = analysis.snapshot.remember
    whole = remember(("grouping", field), partial(_grouping, analysis, field))
    if not analysis.shared_contexts or len(whole.labels) == 1:
        return whole
    if not (is_kept := _is_in_shared_context(analysis, whole)).any():
        raise Refusal(
            f"No context has a conversation of every {quoted(whole.field)}, so none is shared. "
            "Contexts are told by a context_id in the metadata, or else by the seeker's words."
        )
    kept = whole.conversations[is_kept], whole.groups[is_kept]
    narrowed = Grouping(whole.field, whole.labels, *kept, unshared=int((~is_kept).sum()))
    return remember((whole, "shared"), lambda: narrowed)


def has_unshared_contexts(analysis: Analysis) -> bool:
    """Tell whether some contexts, but not all, have a conversation in every group.

    Only then does the option to keep just the shared contexts make a difference.
    """
    whole = grouping_by(replace(analysis, shared_contexts=False), analysis.field)
    return 0 < int(_is_in_shared_context(analysis, whole).sum()) < len(whole.conversations)


def _is_in_shared_context(analysis: Analysis, grouping: Grouping) -> np.ndarray:
    """Tell for each conversation whether its context has a conversation in every group."""

    def find() -> np.ndarray:
        contexts, size = contexts_in(analysis).of(grouping.conversations), len(grouping.labels)
        present = np.unique(contexts * size + grouping.groups) // size
        distinct, groups = np.unique(present, return_counts=True)
        return np.isin(contexts, distinct[groups == size])

    return analysis.snapshot.remember((grouping, "is shared"), find)


def _grouping(analysis: Analysis, name: str) -> Grouping:
    system_field, values = fields.systems_of(analysis)
    if not (name or system_field):
        every = np.array(sorted(analysis.snapshot.conversations.by_number), np.int64)
        return Grouping("", [ALL], every, np.zeros_like(every))
    if name and name != system_field:
        name, values = named_field(analysis.study, fields.fields_of(analysis), name)
    name = name or system_field
    if name != system_field:
        texts = set(values.values())
        numbers = fields.numbers_in(texts, 0) if name == fields.WORDS else fields.numbers_in(texts)
        if numbers:
            x = fields.as_answers({pk: numbers[v] for pk, v in values.items() if v in numbers})
            return Grouping(name, [ALL], x.items, np.zeros_like(x.items), x.values)
        values = as_groups(values)
    labels = sorted(set(values.values()), key=in_natural_order)
    if len(labels) > MOST_GROUPS:
        raise Refusal(
            f"{quoted(name)} has over {MOST_GROUPS} values, so forms no groups. It gives no slope "
            "either, because they are not all plain numbers, such as 1234.5."
        )
    return in_groups(name, labels, values)


def in_groups(name: str, labels: list[str], values: Values) -> Grouping:
    indexes, pks = {label: index for index, label in enumerate(labels)}, sorted(values)
    groups = np.array([indexes[values[pk]] for pk in pks], np.int64)
    return Grouping(name, labels or [ALL], np.array(pks, np.int64), groups)


def units_for(analysis: Analysis, grouping: Grouping) -> Units:
    """Return the independent units for comparing these groups.

    Usually they are the study's own units, such as participants. But if the groups are those same
    units, as when participants are compared with each other, each conversation is a unit.
    """
    units = units_of(analysis)
    usual = CONTEXT_NAMES if units.name == CONTEXT else ""
    names = {units.name, *usual_names(fields.descriptions_of(analysis), usual)}
    return CONVERSATIONS if grouping.field in names and grouping.x is None else units


def unit_note(name: str) -> Remark:
    return Remark(f"The interval takes each {name}, not each conversation, as independent")
