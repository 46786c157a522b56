"""The routes that list conversations and ratings, a page at a time.

A page starts after the sort key of the previous page's last row, not at an offset. So the last page
is as fast as the first, and rows added between requests cannot make another row repeat or go
missing.
"""

from collections.abc import Iterator
from typing import Any

from django.db.models import CharField, Q, QuerySet
from django.db.models.functions import Cast
from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from frameworks import models
from frameworks.api.access import study_in
from frameworks.api.errors import responses
from frameworks.api.parameters import Parameters, RaterKind, Text
from frameworks.exchange.exports import Selection
from frameworks.exchange.exports.pairs import named_in, score_of
from frameworks.exchange.exports.ratings import cell_writers, on_the_left, stamp
from frameworks.refusal import Refusal
from frameworks.wording import listed, quoted

router = Router(tags=["Conversations and ratings"])

_AFTER = "The `next` value of the previous page."
_OF_PAIRS = "Only in a study of pairs."
_REPEAT = "Repeat it for several."
# A page ends early at this size, because 1,000 of the longest conversations would be a gigabyte.
_PAGE_CHARACTERS = 5_000_000
# The order of the ratings, which matches that of `attune export --layout long`.
_ORDER = (
    "submission__conversation__position",
    "submission__rater_id",
    "turn",
    "dimension__position",
)


class Page(BaseModel):
    next: str | None = Field(description="Give it as `after` for the next page. Null on the last.")
    revision: int = Field(description="If it differs between pages, the study has changed.")


class Turn(BaseModel):
    role: models.Role
    text: str


class Conversation(BaseModel):
    conversation_id: str
    turns: list[Turn]
    metadata: dict[str, str]


class ConversationPage(Page):
    items: list[Conversation]


class Rating(BaseModel):
    study: str
    conversation_id: str
    versus: str = Field("", description=f"{_OF_PAIRS} The id that it is compared with.")
    system: str | None = Field(None, description=_OF_PAIRS)
    versus_system: str | None = Field(None, description=_OF_PAIRS)
    turn: int | None = Field(
        description="Counted from 1, over both roles. Null for the whole conversation."
    )
    rater: str
    kind: RaterKind
    dimension: str
    value: int | float | str = Field(
        description="A number on a scale, or an option's key. Several keys are joined by `|`, and "
        "`none` is no option. For a pair, `better`, `tie` or `worse`. `N/A` is not applicable."
    )
    origin: str
    time: str
    pooled: bool
    counted: bool = Field(True, description="Only with `include_uncounted`.")
    left: str | None = Field(None, description=f"{_OF_PAIRS} The id that was on the left.")
    score: float | None = Field(None, description=f"{_OF_PAIRS} From 0 (worse) to 1 (better).")


class RatingPage(Page):
    items: list[Rating]


class WhichConversations(Parameters):
    conversation_id: list[Text] = Field([], max_length=500, description=_REPEAT)
    limit: int = Field(100, ge=1, le=1000, description="A page of long texts may hold fewer.")
    after: str = Field("", pattern=r"^([0-9]{1,10})?$", description=_AFTER)


class WhichRatings(Parameters):
    conversation_id: list[Text] = Field([], max_length=500, description=_REPEAT)
    rater: list[Text] = Field([], description=_REPEAT)
    kind: list[RaterKind] = Field([], description=_REPEAT)
    dimension: list[Text] = Field([], description=_REPEAT)
    include_uncounted: bool = Field(
        False, description="Add raters who are excluded or have not qualified."
    )
    limit: int = Field(1000, ge=1, le=10_000)
    after: str = Field("", pattern=r"^([0-9]{1,18}(-[0-9]{1,18}){3})?$", description=_AFTER)


@router.get("/studies/{slug:slug}/conversations", response=responses(ConversationPage, 404))
def list_conversations(
    request: HttpRequest, slug: str, which: Query[WhichConversations]
) -> dict[str, Any]:
    """List the conversations in the order that they were added to the study."""
    study = study_in(request)
    conversations = _conversations(study, which.conversation_id).order_by("position")
    following = conversations.filter(position__gt=int(which.after or -1))
    items: list[dict[str, Any]] = []
    size = last = 0
    for one in following[: which.limit + 1].iterator(20):
        if len(items) == which.limit or size > _PAGE_CHARACTERS:
            return {"items": items, "next": str(last), "revision": study.revision}
        items.append({"conversation_id": one.key, "turns": one.turns, "metadata": one.metadata})
        size += sum(len(turn["text"]) for turn in one.turns) + sum(map(len, one.metadata.values()))
        last = one.position
    return {"items": items, "next": None, "revision": study.revision}


@router.get("/studies/{slug:slug}/ratings", response=responses(RatingPage, 404), exclude_unset=True)
def list_ratings(request: HttpRequest, slug: str, which: Query[WhichRatings]) -> dict[str, Any]:
    """List the ratings that the reports count, with the rows and order of the long export."""
    study = study_in(request)
    selection = Selection(
        [study], which.kind, which.rater, include_uncounted=which.include_uncounted
    )
    raters = {rater.pk: rater for rater in selection.raters(study)}
    ratings = _ratings(study, which)
    # Exclude the other raters instead of filtering for the chosen ones. No index helps with an
    # exclusion, so the database reads the conversations in order and stops at the page's end.
    # With a filter it would sort all of a rater's ratings first.
    others = set(study.raters.values_list("pk", flat=True)) - raters.keys()
    found = list(
        ratings.exclude(submission__rater__in=others)
        .order_by(*_ORDER)
        .values_list(
            *_ORDER,
            "submission__conversation__key",
            "dimension__key",
            "value",
            "run",
            "submission__origin",
            Cast("submission__submitted_at", CharField()),
            "submission__conversation",
        )[: which.limit + 1]
    )
    page, is_last = found[: which.limit], len(found) <= which.limit
    return {
        "items": list(_rating_items(selection, raters, page)),
        "next": None if is_last else "-".join(map(str, page[-1][: len(_ORDER)])),
        "revision": study.revision,
    }


def _conversations(study: models.Study, ids: list[str]) -> QuerySet[models.Conversation]:
    if not ids:
        return study.conversations.singles()
    wanted = {models.match_key(key.strip()) for key in ids}
    chosen = study.conversations.singles().filter(match_key__in=wanted)
    if unknown := wanted - set(chosen.values_list("match_key", flat=True)):
        named = listed(map(quoted, sorted(unknown)))
        raise Refusal(f"The study {study.slug} has no conversation {named}.")
    return chosen


def _ratings(study: models.Study, which: WhichRatings) -> QuerySet[models.Rating]:
    ratings = models.Rating.objects.blind().filter(submission__conversation__study=study)
    if which.conversation_id:
        chosen = _conversations(study, which.conversation_id)
        if study.has_pairs:
            chosen = study.items.filter(Q(first__in=chosen) | Q(second__in=chosen))
        ratings = ratings.filter(
            submission__conversation__in=list(chosen.values_list("pk", flat=True))
        )
    if which.dimension:
        known = dict(study.framework.dimensions.values_list("key", "pk"))
        if unknown := [quoted(key) for key in which.dimension if key not in known]:
            raise Refusal(f"There is no dimension {listed(unknown)}. There are {listed(known)}.")
        ratings = ratings.filter(dimension__in={known[key] for key in which.dimension})
    if which.after:
        # Keep the rows that sort after the previous page's last row. The `gte` filter is redundant,
        # but lets the database use its index.
        key = list(zip(_ORDER, map(int, which.after.split("-")), strict=True))
        later = Q()
        for at, (name, value) in enumerate(key):
            later |= Q(*key[:at], (f"{name}__gt", value))
        ratings = ratings.filter(later, (f"{_ORDER[0]}__gte", key[0][1]))
    return ratings


def _rating_items(
    selection: Selection, raters: dict[int, models.Rater], page: list[Any]
) -> Iterator[dict[str, Any]]:
    [study] = selection.studies
    runs = study.imports.filter(pk__in={row[7] for row in page})
    imported = {pk: str(time) for pk, time in runs.values_list("pk", "created_at")}
    dimensions = list(study.framework.dimensions.all())
    writers = dict(
        zip((one.key for one in dimensions), cell_writers(dimensions).values(), strict=True)
    )
    pairs = named_in(study)
    left = on_the_left({row[-1] for row in page}) if pairs else {}
    for _, pk, turn, _, conversation, dimension, value, run, origin, time, item in page:
        if (rater := raters.get(pk)) is None:  # The rater joined during this request.
            continue
        pair = pairs.get(conversation)
        sides = {"left": left.get((pk, item)), "score": score_of(value)}
        yield {
            "study": study.slug,
            "conversation_id": conversation,
            "turn": turn or None,
            "rater": rater.name,
            "kind": rater.kind,
            "dimension": dimension,
            "value": writers[dimension](value),
            "origin": models.Origin.IMPORT.value if run in imported else origin,
            "time": stamp(imported.get(run, time)),
            "pooled": rater.pooled,
            **dict.fromkeys(selection.added_columns, rater.is_counted),
            **(pair._asdict() | sides if pair else {}),
        }
