"""The export layouts for a study's other records, such as quotes, comments and messages."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from django.db.models import Q, QuerySet

from frameworks.exchange.exports.pairs import naming_pairs
from frameworks.exchange.exports.ratings import (
    WHO,
    cell_writers,
    conversation_batches,
    number,
    on_the_left,
    stamp,
)
from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.models import (
    WHOLE,
    ChatReply,
    JudgeReply,
    Quote,
    Rater,
    Rating,
    RatingChange,
    Status,
    Submission,
)
from frameworks.models.rating import WithdrawnChange
from frameworks.studies.questionnaires.content import Answer, Content, written


def conversations_layout(selection: Selection) -> Rows:
    """Write a row for each turn. A conversation without text gets one row, with its metadata."""
    fields: dict[str, str] = {}
    for study in selection.studies:
        stored = study.conversations.order_by("position").values_list("metadata", flat=True)
        for metadata in stored.iterator():
            fields |= metadata
    for name in selection.dropped_fields:
        fields.pop(name, None)
    # The prefix keeps a metadata field called `text` apart from the column of that name.
    yield "study", "conversation_id", "turn", "role", "text", *(f"metadata.{n}" for n in fields)
    for study in selection.studies:
        for ids in conversation_batches(study, study.conversations.singles()):
            for one in study.conversations.filter(pk__in=list(ids)).order_by("position"):
                turns: list[Any] = [(n, t["role"], t["text"]) for n, t in enumerate(one.turns, 1)]
                for turn in turns or [(None, None, None)]:
                    yield study.slug, one.key, *turn, *map(one.metadata.get, fields)


def measurements_layout(selection: Selection) -> Rows:
    # These load NumPy.
    from frameworks.metrics.stored import current_scores
    from frameworks.reliability.intervals import or_none

    yield "conversation_id", "metric", "value", "study", "note", "signature"
    for study in selection.studies:
        of_conversations = defaultdict(list)
        for metric, scores in current_scores(study).items():
            rows = zip(
                scores.conversations.tolist(), or_none(scores.values), scores.notes, strict=True
            )
            for pk, value, note in rows:
                cell = None if value is None else number(value)
                of_conversations[pk].append((metric.name, cell, study.slug, note, metric.signature))
        for pk, key in study.conversations.order_by("position").values_list("pk", "key"):
            yield from ((key, *cells) for cells in of_conversations[pk])


@naming_pairs
def quotes_layout(selection: Selection) -> Rows:
    def cells(one: Quote, write: Callable[[Any], Any]) -> Sequence[Any]:
        return write(one.rating.value), one.text, one.turn, one.start, one.end

    columns = "value", "quote", "quote_turn", "quote_start", "quote_end"
    return _about_ratings(selection, columns, cells, Quote.objects.all())


@naming_pairs
def comments_layout(selection: Selection) -> Rows:
    """Write a row for each submission that has a comment, a skip or a recorded time."""
    columns = "status", "comment", "skip_reason", "seconds", *["left"] * selection.has_pairs
    yield *WHO, *columns, *selection.added_columns
    worth = Q(comment__gt="") | Q(status=Status.SKIPPED) | Q(seconds__gt=0)
    sent = Submission.objects.exclude(status__in=(Status.DRAFT, Status.LAPSED))
    for study in selection.studies:
        raters = selection.raters_by_pk(study)
        for ids in conversation_batches(study):
            left = on_the_left(ids) if study.has_pairs else {}
            for one in sent.filter(worth, conversation__in=list(ids)).order_by("pk"):
                if rater := raters.get(one.rater_id):
                    texts = map(selection.without_names, (one.comment, one.skip_reason))
                    side = [left.get((rater.pk, one.conversation_id))] * selection.has_pairs
                    cells = one.status, *texts, one.seconds, *side
                    yield _row(selection, rater, ids[one.conversation_id], WHOLE, *cells)


@naming_pairs
def history_layout(selection: Selection) -> Rows:
    def cells(one: RatingChange | WithdrawnChange, write: Callable[[Any], Any]) -> Sequence[Any]:
        values = write(one.old_value), "withdrawn" if one.is_withdrawal else write(one.new_value)
        user = one.user.username if one.user and not selection.pseudonyms else None
        return *values, stamp(str(one.changed_at)), user, one.cause

    columns = "old_value", "new_value", "changed_at", "changed_by", "cause"
    withdrawn = WithdrawnChange.objects.select_related("user", "submission", "dimension")
    return _about_ratings(
        selection, columns, cells, RatingChange.objects.select_related("user"), withdrawn
    )


@naming_pairs
def replies_layout(selection: Selection) -> Rows:
    """List every reply of the LLM judges, including failures."""
    as_stored = ("failure", "reason", "model", "prompt_tokens", "completion_tokens", "raw")
    columns: tuple[str, ...] = "dimension", "repeat", "answer", *as_stored, "sent", "received_at"
    columns += ("left",) * selection.has_pairs  # the conversation that the prompt showed first
    yield *WHO, *columns, *selection.added_columns
    for study in selection.studies:
        raters = selection.raters_by_pk(study)
        writers = cell_writers(study.framework.dimensions.all())
        replies = JudgeReply.objects.filter(judge__rater__study=study).values(
            "judge__rater", "conversation__key", "turn", "dimension__key", "repeat", "value",
            "dimension", "sent", "created_at", *as_stored,
            "is_swapped", "conversation__first__key", "conversation__second__key",
        )  # fmt: skip
        for one in replies.iterator():
            if rater := raters.get(one["judge__rater"]):
                value = None if one["failure"] else writers[one["dimension"]](one["value"])
                answer = one["dimension__key"], one["repeat"], value, *map(one.get, as_stored)
                call: tuple[Any, ...] = json.dumps(one["sent"]), stamp(str(one["created_at"]))
                left = one[f"conversation__{'second' if one['is_swapped'] else 'first'}__key"]
                call += (left,) * selection.has_pairs
                yield _row(selection, rater, one["conversation__key"], one["turn"], *answer, *call)


def answers_layout(selection: Selection) -> Rows:
    """Write a row for each answer to a questionnaire, and for each score."""
    columns = "rater", "conversation_id", "questionnaire", "item", "value", "study"
    yield *columns, *selection.added_columns
    for study in selection.studies:
        raters = selection.raters_by_pk(study)
        for questionnaire in study.questionnaires.all():
            content = Content(questionnaire.document)
            for one in questionnaire.responses.select_related("chat"):
                if rater := raters.get(one.rater_id):
                    who = selection.name_of(rater), one.chat and one.chat.key, questionnaire.key
                    own = {key: one.answers[key] for key in content.items if key in one.answers}
                    for item, answer in (own | content.scored(own)).items():
                        cell = answer_cell(answer)
                        cell = selection.without_names(cell) if isinstance(cell, str) else cell
                        yield *who, item, cell, study.slug, *selection.added_cells(rater.is_counted)


def answer_cell(answer: Answer) -> float | str:
    return number(float(answer)) if isinstance(answer, int | float) else written(answer)


def messages_layout(selection: Selection) -> Rows:
    """Write the participants' chat messages, with a row for each attempt to reply to one.

    Participants whose ratings are not counted are included too, since messages are not ratings.
    """
    yield (
        *("study", "conversation_id", "rater", "counted", "system", "chat_state", "position"),
        *("time", "message", "reply", "reply_state", "reason", "model", "reported", "report"),
    )
    everyone = replace(selection, include_uncounted=True)
    for study in (one for one in selection.studies if one.has_chats):
        for rater in everyone.raters(study):
            who = selection.name_of(rater), rater.is_counted
            for reply in ChatReply.objects.by(rater):
                message, chat = reply.to, reply.to.chat
                yield (
                    *(study.slug, chat.key, *who, chat.assistant.name, chat.state),
                    *(message.position, stamp(str(reply.created_at)), message.text),
                    *(reply.text, reply.ending, reply.message, reply.model),
                    *(reply.reported_at is not None, reply.report),
                )


def _about_ratings(
    selection: Selection,
    columns: Sequence[str],
    cells: Callable[..., Any],
    records: QuerySet[Any],
    withdrawn: QuerySet[WithdrawnChange] | None = None,
) -> Rows:
    """Write a row for each record, such as a quote, that belongs to an exported rating.

    `cells` takes a record and a function that formats its ratings. It returns the values for
    `columns`. The records in `withdrawn` belong to ratings that are no longer stored.
    """
    yield *WHO, "dimension", *columns, *selection.added_columns
    records = records.select_related("rating__submission", "rating__dimension")
    for study in selection.studies:
        raters, counted = selection.raters_by_pk(study), Rating.objects.for_agreement(study)
        writers = cell_writers(study.framework.dimensions.all())
        for ids in conversation_batches(study):
            own = Submission.objects.filter(conversation__in=list(ids))
            ratings = counted.filter(submission__in=own)
            found: Iterable[Any] = records.filter(rating__in=ratings)
            if withdrawn is not None:
                found = chain(found, withdrawn.filter(submission__in=ratings.values("submission")))
            for one in found:
                rating, submission = one.rating, one.rating.submission
                if rater := raters.get(submission.rater_id):
                    item = ids[submission.conversation_id], rating.turn, rating.dimension.key
                    yield _row(selection, rater, *item, *cells(one, writers[rating.dimension_id]))


def _row(selection: Selection, rater: Rater, key: str, turn: int, *cells: Any) -> tuple[Any, ...]:
    """Build a row: the study, conversation, turn and rater, then `cells`, then optional columns."""
    who = rater.study.slug, key, turn or None, selection.name_of(rater), rater.kind
    return *who, *cells, *selection.added_cells(rater.is_counted)
