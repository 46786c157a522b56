"""Which studies, raters and fields an export covers."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django.db.models import Q
from django.utils.crypto import salted_hmac

from frameworks.models import (
    Dimension,
    GoldSet,
    Kind,
    Phase,
    Questionnaire,
    Rater,
    Rating,
    Study,
    match_key,
)
from frameworks.refusal import Refusal
from frameworks.studies import gold_sets
from frameworks.studies.fields import STAND_INS
from frameworks.studies.questionnaires.content import Content
from frameworks.wording import counted, listed, quoted

Rows = Iterator[Sequence[Any]]


@dataclass
class Selection:
    # The fields that the command and the API have options of the same name for.
    OPTIONS = ("gold", "pseudonyms", "include_uncounted", "gold_set", "fields", "without_texts")

    studies: list[Study]
    kinds: Sequence[str] = ()
    names: Sequence[str] = ()
    gold: bool = False
    pseudonyms: bool = False
    include_uncounted: bool = False
    gold_set: str = ""  # its name, if it is not the default
    fields: Sequence[str] | None = None  # the fields to keep, if not all: a list, or `A,B`
    without_texts: bool = False
    deleted_studies: bool = False  # whether the activity of deleted studies is added
    hides_unwilling: bool = False  # whether texts lose the names of raters who forbid any use
    notes: list[str] = field(default_factory=list)  # what the layout left out

    def __post_init__(self) -> None:
        if not (self.studies or self.deleted_studies):
            raise Refusal("There is no study to export. The demo is left out unless you name it.")
        self.names = [match_key(name) for name in self.names]
        known = set(Rater.objects.filter(study__in=self.studies).values_list("name", flat=True))
        if unknown := [name for name in self.names if name not in known]:
            raise Refusal(f"No chosen study has a rater called {listed(map(quoted, unknown))}.")
        if self.gold_set:
            self.gold = True
            for study in self.studies:
                self.gold_of(study)  # Refuse an unknown name before any file is begun.
        if isinstance(self.fields, str):
            self.fields = [name.strip() for name in self.fields.split(",") if name.strip()]
        if self.fields and (unknown := [name for name in self.fields if name not in self._fields]):
            raise Refusal(
                f"No chosen study has a field {listed(map(quoted, unknown))}. "
                f"They have {listed(self._fields, 50) or 'none'}."
            )

    @cached_property
    def has_pairs(self) -> bool:
        return any(study.has_pairs for study in self.studies)

    def gold_of(self, study: Study) -> GoldSet | None:
        return gold_sets.chosen(study, self.gold_set)

    @cached_property
    def dropped_fields(self) -> set[str]:
        return set() if self.fields is None else set(self._fields) - set(self.fields)

    @cached_property
    def _fields(self) -> list[str]:
        return field_names(self.studies)

    def name_of(self, rater: Rater) -> str:
        """Return the rater's name, or a pseudonym if those were asked for.

        A pseudonym is the same in every export, and cannot be traced without the site's key.
        """
        if rater.pooled or rater.kind == Kind.LLM:
            return self.label(rater.name)
        return _pseudonym(rater.name) if self.pseudonyms else rater.name

    def without_names(self, text: str) -> str:
        """Replace raters' names in a text with pseudonyms, if the export uses pseudonyms."""
        if not (text and self._people):
            return text
        return self._replaced(self._names_in_texts, text)

    def label(self, name: str) -> str:
        """Like `without_names`, for the name of a pool, a judge, a gold set or a sample.

        Here one word is replaced too, such as Will, or the Ana of Ana Lopez.
        """
        return self._replaced(self._names_in_labels, name) if self._people else name

    def _replaced(self, names: re.Pattern[str], text: str) -> str:
        return names.sub(lambda m: self._people.get(name := _plain(m[0])) or _pseudonym(name), text)

    @cached_property
    def _people(self) -> dict[str, str]:
        """The pseudonym of each human rater whose name is to be hidden, by normalised name."""
        if not (self.pseudonyms or self.hides_unwilling):
            return {}
        people = Rater.objects.filter(study__in=self.studies, pooled=False).exclude(kind=Kind.LLM)
        people = people if self.pseudonyms else people.filter(forbids_use=True)
        names = {_plain(name): name for name in people.values_list("name", flat=True)}
        return {plain: _pseudonym(name) for plain, name in names.items() if plain}

    @cached_property
    def _names_in_texts(self) -> re.Pattern[str]:
        """Skips a name of one word or number, such as Will or 12, which could be ordinary text."""
        return _any_of([name for name in self._people if not (name.isalpha() or name.isdigit())])

    @cached_property
    def _names_in_labels(self) -> re.Pattern[str]:
        # A name with a digit, such as `expert 1`, is no person's own, so its words can stay.
        personal = (name for name in self._people if name.replace(" ", "").isalpha())
        words = {word for name in personal for word in name.split() if len(word) > 1}
        return _any_of([name for name in {*self._people, *words} if not name.isdigit()])

    def column_of(self, dimension: Dimension) -> str:
        """Name a dimension's column by the dimension's key.

        If the exported studies use that key with different scales or options, the framework's key
        is added.
        """
        return dimension.key + (
            f".{dimension.framework.key}" if len(self._scales[dimension.key]) > 1 else ""
        )

    @cached_property
    def _scales(self) -> dict[str, set[Hashable]]:
        scales: dict[str, set[Hashable]] = defaultdict(set)
        for one in Dimension.objects.filter(framework__studies__in=self.studies):
            ends = one.scale_min, one.scale_max, one.higher_is_worse
            scales[one.key].add((*ends, one.type, frozenset(one.option_keys)))
        return scales

    @property
    def added_columns(self) -> tuple[str, ...]:
        return ("counted",) if self.include_uncounted else ()

    def added_cells(self, is_counted: bool) -> tuple[bool, ...]:
        return (is_counted,) if self.include_uncounted else ()

    def raters(self, study: Study) -> list[Rater]:
        return [
            rater
            for rater in self._asked_for(study)
            if rater.is_counted or (self.include_uncounted and not rater.forbids_use)
        ]

    def raters_by_pk(self, study: Study) -> dict[int, Rater]:
        return {rater.pk: rater for rater in self.raters(study)}

    def left_out(self, study: Study) -> Iterator[str]:
        """Describe the ratings by the chosen raters that the export leaves out."""
        ratings = Rating.objects.filter(submission__rater__study=study)
        uncounted = [rater for rater in self._asked_for(study) if not rater.is_counted]
        idle = [] if self.include_uncounted else [r for r in uncounted if not r.forbids_use]
        for raters, why in (
            (idle, "excluded or not qualified"),
            ([r for r in uncounted if r.forbids_use], "who asked for that"),
        ):
            if raters:
                theirs = counted(ratings.filter(submission__rater__in=raters).count(), "rating")
                yield f"{theirs} by {counted(len(raters), 'rater')} {why}"
        kept = self.raters_by_pk(study)
        late = [
            Q(submission__codebook=number, submission__conversation__match_key__in=keys)
            for number, keys in study.example_keys.items()
        ]
        for seen, why in (
            (ratings.filter(submission__phase=Phase.PRACTICE), "the rater had as practice"),
            (
                ratings.blind().filter(Q(*late, _connector=Q.OR)) if late else ratings.none(),
                "were already examples",
            ),
        ):
            if count := sum(pk in kept for pk in seen.values_list("submission__rater", flat=True)):
                yield f"{counted(count, 'rating')} on conversations that {why}"

    def omissions(self) -> list[str]:
        return [
            f"Left out of {study.slug}: {'; '.join(parts)}."
            for study in self.studies
            if (parts := list(self.left_out(study)))
        ]

    def _asked_for(self, study: Study) -> list[Rater]:
        return [
            rater
            for rater in study.raters.all()
            if (not self.kinds or rater.kind in self.kinds)
            and (not self.names or rater.name in self.names)
        ]


def field_names(studies: list[Study]) -> list[str]:
    """List the names in these studies' metadata, and then those of their questionnaires."""
    found: dict[str, str] = {}
    for study in studies:
        for own in (study.conversations.order_by("position"), study.contexts.all()):
            for metadata in own.values_list("metadata", flat=True).iterator():
                found |= metadata
        for one in study.questionnaires.all():
            found |= {name: "" for own in answer_names(one).values() for name in sorted(own)}
    return [name for name in found if name not in STAND_INS]


def answer_names(questionnaire: Questionnaire) -> dict[str, set[str]]:
    """Map each question's key to the fields that need its answer: its scores, or else itself."""
    content = Content(questionnaire.document)
    return {
        key: {name for name, score in content.scores.items() if key in score["items"]} or {key}
        for key in content.items
    }


def _any_of(names: list[str]) -> re.Pattern[str]:
    """Match any of these normalised names as whole words, with any separators and case."""
    longest_first = sorted(names, key=len, reverse=True)
    any_name = "|".join(r"[\W_]{1,3}".join(name.split()) for name in longest_first) or "(?!)"
    return re.compile(rf"(?<![^\W_])(?:{any_name})(?![^\W_])", re.IGNORECASE)


def _pseudonym(name: str) -> str:
    return f"rater-{salted_hmac('pseudonym', name, algorithm='sha256').hexdigest()[:12]}"


def _plain(name: str) -> str:
    """Normalise a name, so that `Ana Lopez` and `ana_lopez` both become `ana lopez`."""
    return " ".join(re.findall(r"[^\W_]+", name)).lower()
