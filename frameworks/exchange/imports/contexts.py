"""Importing contexts: the openings of conversations, which AI assistants will reply to.

Each context is read like a conversation. If it ends with a reply, that reply is stored separately
as the context's reference reply.
"""

from collections.abc import Iterator
from typing import Any

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID, METADATA
from frameworks.exchange.imports.conversations import layout, names
from frameworks.exchange.imports.conversations.names import POST_OR_TRANSCRIPT, SAID, SHAPES
from frameworks.exchange.imports.conversations.order import ORDER
from frameworks.exchange.imports.conversations.parsing import Incoming
from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.conversations.turns import Speakers
from frameworks.exchange.imports.plan import FileReading, Plan
from frameworks.exchange.imports.undo import overwrite
from frameworks.exchange.problems import BadCell, BadFile, Problem
from frameworks.exchange.reading.structure import PLACE
from frameworks.exchange.reading.table import plain
from frameworks.models import Context, Conversation, ImportRun, Role, Turn, match_key
from frameworks.studies.fields import group_key, usual_value
from frameworks.studies.replies import (
    REFERENCE,
    REFERENCE_NAMES,
    references_in,
    split,
    unless_missing,
    up_to_last_reply,
    with_reply,
    worked_on,
)
from frameworks.studies.systems import CONTEXT, CONTEXT_NAMES, SYSTEM, system_of
from frameworks.wording import listed, quoted

MEANINGS = (ID, POST_OR_TRANSCRIPT, REFERENCE, "transcript", *SAID, "turn", ORDER, METADATA)

_NAMES = "context prompt post seekerpost input question history"
_REFERENCE_NAMES = f"{REFERENCE_NAMES} ref groundtruth"
_CONTEXTS = layout.Kind(
    meanings=MEANINGS,
    shapes=(*SHAPES, {POST_OR_TRANSCRIPT: _NAMES}, {"post": ""}),
    # In a file of contexts, a column of replies is read as the reference replies.
    others={ID: CONTEXT_NAMES, REFERENCE: f"{_REFERENCE_NAMES} {names.REPLY_NAMES}"},
    text="the context",
    advice=f'Name it with --column "HEADER={POST_OR_TRANSCRIPT}".',
)


class ContextsPlan(ConversationsPlan):
    """The plan for importing contexts: the openings of conversations, for assistants to reply to.

    Until it is stored, each context is handled as a conversation, with its reference reply kept in
    the metadata.
    """

    what = "contexts"
    _completion = "a reference or metadata"

    def _recognise(self, reading: FileReading) -> None:
        table, taken = reading.table, reading.meanings
        layout.recognise(reading, self.options, _CONTEXTS)
        mapped = columns.mapped_by_user(table, self.options, MEANINGS)
        replies = columns.places(taken, "reply")
        if columns.places(taken, SYSTEM, CONTEXT) or replies[1:]:
            message = (
                "it holds the replies of systems. Import it as conversations, and any column named "
                "reference is used."
            )
            raise BadFile(table.problem(message))
        if "text" in taken.values() or PLACE in table.header:
            return
        if REFERENCE not in taken.values():
            taken |= dict.fromkeys(replies, REFERENCE)
        if {POST_OR_TRANSCRIPT, "post"} & set(mapped.values()):
            return
        for at in taken.keys() - mapped.keys():
            is_named = plain(table.header[at]) in _NAMES.split()
            if taken[at] == METADATA and is_named and table.values(at).is_prose:
                reading.questions.append(layout.may_be(table, at, POST_OR_TRANSCRIPT))
            elif is_named and taken[at] in ("post", "transcript"):
                taken[at] = POST_OR_TRANSCRIPT

    def preview_sample(self) -> dict[str, Any]:
        found = super().preview_sample()
        for shown, one in zip(found["conversations"], self.conversations, strict=False):
            shown["metadata"] = [pair for pair in shown["metadata"] if pair[0] != REFERENCE]
            shown["reference"] = one.metadata.get(REFERENCE, "")[:600]
        return found

    def _review(self) -> None:
        if self.study.has_chats:
            self.problems.add(Problem("A study with chats takes no contexts. Make another study."))
        speakers = Speakers(self.options)
        self._drop_closing_words()
        for one in [] if self.problems else self.conversations:
            try:
                _hold_back_reference(one, speakers)
            except BadCell as fault:
                self.problems.add(one.problem(f"{quoted(one.key)} {fault}", fault.asks))
        if bare := [one.key for one in self.conversations if REFERENCE not in one.metadata]:
            self.notes.append(f"No reference, which some metrics need: {listed(bare, 6)}.")
        self.notes.append("Raters are not given these. Generate replies under Conversations.")

    def _drop_closing_words(self) -> None:
        """If the file holds whole conversations, drop what the seeker says after the last reply.

        The file is assumed to hold whole conversations if some of them end with a supporter's turn.
        """
        found = [one for one in self.conversations if up_to_last_reply(one.turns)]
        closed = [one for one in found if one.turns[-1]["role"] == Role.SEEKER]
        if not closed or any(REFERENCE in one.meanings.values() for one in self.understood):
            return
        if len(closed) == len(found):
            self.notes.append(
                "They end on the seeker, so assistants will reply to those last words. To hold "
                "back an earlier reply instead, import them as conversations."
            )
            return
        closed = [one for one in closed if split(up_to_last_reply(one.turns))[0]]
        for one in closed:
            one.turns = list(up_to_last_reply(one.turns))
        if closed:
            self.warnings.append(
                "These are read as whole conversations, so the seeker's words after the last reply "
                f"are left out of {listed((one.key for one in closed), 6)}."
            )

    def _stored(self, keys: list[str]) -> dict[str, Any]:
        found = {one.match_key: one for one in self.study.contexts.filter(match_key__in=keys)}
        for one in found.values():
            one.metadata.pop(REFERENCE, None)
            one.metadata |= {REFERENCE: one.reference} if one.reference else {}
        return found

    def _check_changes(self) -> None:
        rewritten = self._rewritten
        for old in self.study.contexts.filter(
            pk__in=[old.pk for old in rewritten], replies__conversation__isnull=False
        ).distinct():
            message = f"systems have replied to the study's text of {quoted(old.key)}, so it stays."
            self.problems.add(rewritten[old].problem(message))
        self._references = dict(self._reference_conversations())
        self._earlier_runs |= {one.run_id for one in self._references}
        for one in worked_on(() if self.problems else self._references):
            message = (
                f"Raters have been given the reference in {quoted(one.key)}, so it stays. "
                "Leave its context out of the file, or give that a new id."
            )
            self.problems.add(Problem(message))

    def _reference_conversations(self) -> Iterator[tuple[Conversation, list[Turn]]]:
        """Yield each stored conversation that must change with its context, and its new turns.

        These are the conversations that consist of a changed context followed by its reference
        reply.
        """
        changes = {}
        for old in (old for _, old in self._pairs if old.pk in self._changed):
            new = _as_stored(**self._changed[old.pk])
            if (old.turns, old.reference) != (new["turns"], new["reference"]):
                changes[old.match_key] = old, with_reply(new["turns"], new["reference"])
        for one in self.study.conversations.iterator() if changes else ():
            key = match_key(usual_value(one.metadata, CONTEXT_NAMES))
            if key in changes and group_key(system_of(one.metadata)) == REFERENCE:
                old, turns = changes[key]
                if split(up_to_last_reply(one.turns)) == (old.turns, old.reference):
                    yield one, turns

    def prepare(self) -> None:
        Plan.prepare(self)

    def _write(self, run: ImportRun) -> None:
        self._compare()
        self.check()
        own = {"study": self.study, "run": run}
        new = (
            Context(
                key=one.key,
                match_key=match_key(one.key),
                **own,
                **_as_stored(one.turns, one.metadata),
            )
            for one in self._new
        )
        Context.objects.bulk_create(new, batch_size=1000)
        overwrite(run, Context, {pk: _as_stored(**new) for pk, new in self._changed.items()})
        overwrite(
            run, Conversation, {one.pk: {"turns": new} for one, new in self._references.items()}
        )
        self.study.bump_revision(everything=True)


def _hold_back_reference(one: Incoming, speakers: Speakers) -> None:
    references = references_in(one.metadata.pop(REFERENCE, ""))
    if REFERENCE in one.varying or len(references) > 1:
        raise BadCell("has several references. Attune takes one for each context.")
    one.turns, held_back = split(one.turns)
    given, held_back = "".join(references), unless_missing(held_back)
    if not any(unless_missing(turn["text"]) for turn in one.turns):
        raise BadCell("has no words of the seeker's to reply to.")
    if given and held_back and given.split() != held_back.split():
        raise BadCell("ends on the supporter, and also has a reference. Remove one of them.")
    if reference := held_back or speakers.reply(given)["text"]:
        one.metadata[REFERENCE] = reference


def _as_stored(turns: list[Turn], metadata: dict[str, str]) -> dict[str, Any]:
    others = {name: value for name, value in metadata.items() if name != REFERENCE}
    return {"turns": turns, "reference": metadata.get(REFERENCE, ""), "metadata": others}


def as_contexts_if_meant(plan: Plan) -> Plan:
    """Switch to an import of contexts, if an import of conversations failed on a file of contexts.

    A context is the opening of a conversation, for an assistant to reply to. In any other case,
    return `plan` unchanged.
    """
    is_refused = type(plan) is ConversationsPlan and plan.problems and plan.understood
    if is_refused and not plan.options.columns and _are_contexts(plan.understood[0]):
        return ContextsPlan(plan.study, plan.files, plan.options)
    return plan


def _are_contexts(reading: FileReading) -> bool:
    table = reading.table
    places = {plain(name): at for at, name in enumerate(table.header)}
    references = places.keys() & _REFERENCE_NAMES.split()
    contexts = places.keys() & (_NAMES.split() if references else [POST_OR_TRANSCRIPT])
    if len(contexts) != 1 or names.has_text(reading.meanings.values()):
        return False
    others = places.keys() - contexts - references
    return not any(table.values(places[name]).is_prose for name in others)
