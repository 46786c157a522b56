"""Finding a rater's name in a study's comments, reasons and labels, and replacing it there.

Conversations, quotes and the study's own texts are left alone: people rated or agreed to them.
"""

import re
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django.contrib.admin.models import LogEntry
from django.db.models import QuerySet

from frameworks.models import (
    Adjudication,
    ChatReply,
    Codebook,
    Note,
    QualificationResult,
    Questionnaire,
    Rater,
    Study,
    Submission,
)
from frameworks.models.removal import keyed_hash
from frameworks.studies.questionnaires.content import Content

Comments = dict[str, str]  # by the submission's primary key

_AROUND = 60  # characters shown on either side of a mention
_LABELS = ("Name of a file", "Name of a gold set", "Name of a pool")


@dataclass(frozen=True)
class Mention:
    # A hash of the whole text and of the name's position in it. Copies of a text get the same id,
    # so a manager's choice to keep or replace the mention applies to all of them.
    id: str
    where: str
    before: str
    name: str
    after: str

    @property
    def may_be_a_word(self) -> bool:
        """Whether the name might be an ordinary word here, as Will, Hope or 12 can be."""
        return self.where not in _LABELS and (self.name.isalpha() or self.name.isdigit())


def find(rater: Rater, names: Iterable[str]) -> list[Mention]:
    found: dict[str, Mention] = {}

    def note(mention: Mention) -> str:
        found.setdefault(mention.id, mention)
        return mention.name

    _substitute(rater, names, note)
    return list(found.values())


def replace(rater: Rater, names: Iterable[str], by: str, spare: Collection[str]) -> None:
    """Replace every mention but those whose ids are in `spare`."""
    _substitute(rater, names, lambda one: one.name if one.id in spare else by)


def rewrite_draft_comments(submissions: QuerySet[Submission], change: Callable[[str], str]) -> None:
    def changed(draft: dict[str, Any]) -> dict[str, Any]:
        return draft | {"comment": change(draft["comment"])} if "comment" in draft else draft

    _rewrite(submissions.filter(draft__isnull=False), "draft", changed)


def rewrite_replaced_comments(study: Study, change: Callable[[Comments], Comments]) -> None:
    """Apply `change` to the comments that imports overwrote, which are kept for an undo."""

    def changed(kept: dict[str, Any]) -> dict[str, Any]:
        return kept | {"comments": change(kept["comments"])} if "comments" in kept else kept

    _rewrite(study.imports.all(), "before", changed)


def _in_mapping(change: Callable[[str], str], mapping: dict[str, Any]) -> dict[str, Any]:
    """Apply `change` to each part of an import's saved settings that can hold a rater's name."""
    names = {change(old): change(new) for old, new in mapping.get("rater_names", {}).items()}
    headers = {change(old): meaning for old, meaning in mapping.get("columns", {}).items()}
    rows = list(map(change, mapping.get("leave_out", [])))
    changed = {"rater_names": names, "columns": headers, "leave_out": rows}
    return mapping | {name: value for name, value in changed.items() if value}


def _in_texts(
    questionnaire: Questionnaire, change: Callable[[str], str], answers: dict[str, Any]
) -> dict[str, Any]:
    """Apply `change` to the free-text answers in one response to a questionnaire."""
    items = Content(questionnaire.document).items
    return {key: change(one) if items[key].type == "text" else one for key, one in answers.items()}


def _substitute(rater: Rater, names: Iterable[str], new: Callable[[Mention], str]) -> None:
    """Replace each mention of `names` in the rater's study with what `new` returns for it."""
    study = rater.study
    others = study.raters.exclude(pk=rater.pk).filter(pool=None).values_list("name", flat=True)
    pattern = _pattern(names, sparing=others)

    def changed(where: str, text: str, most: int | None = None) -> str:
        return pattern.sub(lambda match: match[1] or new(_mention(where, match)), text)[:most]

    submissions = Submission.objects.filter(rater__study=study)
    logged = LogEntry.objects.filter(pk__in=study.raters.values("log"))
    for where, rows, field in (
        ("Their own comment", submissions.filter(rater=rater), "comment"),
        ("Another rater’s comment", submissions.exclude(rater=rater), "comment"),
        ("Reason for a skip", submissions, "skip_reason"),
        ("Reason for an exclusion", study.raters.all(), "exclusion_reason"),
        ("Note on a qualification", QualificationResult.objects.filter(rater__study=study), "note"),
        ("Reason for gold", Adjudication.objects.filter(gold_set__study=study), "reason"),
        ("Note in a discussion", Note.objects.filter(conversation__study=study), "text"),
        ("Report of a reply", ChatReply.objects.filter(to__chat__rater__study=study), "report"),
        ("A rater’s history", logged, "change_message"),
        ("Name of a file", study.imports.all(), "file_name"),
        ("Name of a gold set", study.gold_sets.all(), "name"),
        ("Name of a pool", study.raters.exclude(pool=None), "name"),
    ):
        most = getattr(rows.model._meta.get_field(field), "max_length", None)
        _rewrite(rows.exclude(**{field: ""}), field, partial(changed, where, most=most))
    _rewrite(
        study.imports.all(),
        "mapping",
        partial(_in_mapping, partial(changed, "An import’s mapping")),
    )
    _rewrite(
        Codebook.objects.filter(study__in=[study, *study.later_rounds]),
        "examples",
        lambda own: [
            one | {"reason": changed("Reason for an example", one["reason"])} for one in own
        ],
    )
    for questionnaire in study.questionnaires.all():
        in_texts = partial(_in_texts, questionnaire, partial(changed, "Answer to a questionnaire"))
        _rewrite(questionnaire.responses.all(), "answers", in_texts)
    rewrite_draft_comments(submissions, partial(changed, "Comment in a draft"))
    rewrite_replaced_comments(
        study, lambda kept: {pk: changed("Imported comment", text) for pk, text in kept.items()}
    )


def _mention(where: str, match: re.Match[str]) -> Mention:
    text, (start, end) = match.string, match.span()
    before, after = text[max(start - _AROUND, 0) : start], text[end : end + _AROUND]
    return Mention(keyed_hash(f"{start}:{text}")[:16], where, before, match[0], after)


def _pattern(names: Iterable[str], sparing: Iterable[str]) -> re.Pattern[str]:
    """Build a regex that matches any of `names` as whole words, ignoring case.

    The separators may differ, so "Ana Lopez" also matches in `ana_lopez_ratings.csv`.

    A name of one character is ignored, as it would match ordinary words and numbers. Group 1
    matches any name in `sparing` that contains one of `names`, so that the caller can leave it
    unchanged. For example, erasing "Ana" must not alter "Ana Maria".
    """

    def spellings(name: str) -> str:
        return r"[\W_]{0,3}".join(map(re.escape, re.split(r"(?<=\w)[\s_.-]+(?=\w)", name)))

    def any_of(some: Iterable[str]) -> str:
        return "|".join(map(spellings, sorted(some, key=len, reverse=True))) or "(?!)"

    own = any_of(name for name in names if len(name) > 1)
    longer = any_of(
        n for n in sparing if re.search(own, n, re.I) and not re.fullmatch(own, n, re.I)
    )
    return re.compile(rf"(?<![^\W_])(?:({longer})|{own})(?![^\W_])", re.I)


def _rewrite(rows: QuerySet[Any], field: str, change: Callable[[Any], Any]) -> None:
    for pk, old in list(rows.values_list("pk", field)):
        if (new := change(old)) != old:
            rows.model.objects.filter(pk=pk).update(**{field: new})
