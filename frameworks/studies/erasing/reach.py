"""Finding all that goes with an erased conversation, in every study. This writes nothing.

The same id with the same text, now or in an earlier version, is the same conversation. It is looked
for in the study's rounds and copies, and in the other studies that the eraser manages. The
published study is spared, since its texts are public and its figures must stay the paper's.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cache, cached_property
from typing import Any

from frameworks.models import Context, Conversation, Example, Study, Turn, match_key
from frameworks.models.conversation import ConversationQuerySet
from frameworks.studies.erasing.records import Row, hash_of, opening_of
from frameworks.studies.fields import PARTICIPANT_NAMES, usual_value
from frameworks.studies.replies import unless_missing, with_reply
from frameworks.studies.systems import CONTEXT_NAMES


def participant_in(metadata: dict[str, str]) -> str:
    return match_key(unless_missing(usual_value(metadata, PARTICIPANT_NAMES)).strip())


def of_same_participant(one: Conversation, managed: Iterable[Study] | None) -> list[Conversation]:
    """List the participant's conversations, in this study and the managed ones of its rounds."""
    if not (participant := participant_in(one.metadata)):
        return [one]
    rounds = {*one.study.rounds, *one.study.later_rounds}
    studies = rounds if managed is None else rounds.intersection(managed) | {one.study}
    every = Conversation.objects.singles().filter(study__in=studies)
    fields = every.values_list("pk", "metadata").iterator()
    own = [pk for pk, metadata in fields if participant_in(metadata) == participant]
    return list(every.filter(pk__in=own).select_related("study"))


class Reach:
    """The conversations, contexts, pairs and examples that go when the `chosen` are erased.

    `managed` has the studies that the eraser manages. None stands for all of them. With
    `keep_context`, a reply goes without its context and the other replies to it.
    """

    def __init__(
        self,
        chosen: Iterable[Row],
        managed: Iterable[Study] | None = None,
        keep_context: bool = False,
    ) -> None:
        self._keep_context = keep_context
        self.without_context: set[Row] = set()  # the rows that go, but whose context stays
        self.is_site_wide = managed is None
        self._managed = set(Study.objects.all() if managed is None else managed)
        self._family = cache(_family_of)
        self._replaced = cache(_replaced_in)
        self._by_context = cache(_conversations_by_context)
        # What goes, each with the hashes by which its words are known.
        self.rows: dict[Row, set[str]] = {}
        new = set(chosen)
        while new:
            self.rows |= {row: self._hashes(row) for row in new}
            new = {*self._copies(new), *self._of_same_context(new)} - self.rows.keys()

    @cached_property
    def items(self) -> ConversationQuerySet:
        """The conversations that go, and the pairs that hold any of them."""
        pks = [row.pk for row in self.rows if isinstance(row, Conversation)]
        return Conversation.objects.filter(pk__in=pks).and_their_pairs()

    @cached_property
    def keys(self) -> dict[int, set[str]]:
        """The match keys of the `items`, by their study's primary key."""
        found = defaultdict(set)
        for study, key in self.items.values_list("study", "match_key"):
            found[study].add(key)
        return found

    @cached_property
    def searched(self) -> set[Study]:
        return self._managed.union(*(self._family(row.study) for row in self.rows))

    @cached_property
    def examples(self) -> dict[Study, list[Example]]:
        """The examples that go, from any version of a codebook.

        A later round can have an example without its conversation.
        """
        keys, texts = set[str]().union(*self.keys.values()), set[str]().union(*self.rows.values())
        found: dict[Study, list[Example]] = {}
        for study in (one for one in self.searched if one.has_examples):
            for one in (one for own in study.codebooks.all() for one in own.examples):
                shown = {hash_of(one["turns"]), hash_of(one.get("versus_turns", []))}
                goes = one["conversation"] in (keys if shown & texts else self.keys[study.pk])
                if goes and one not in found.setdefault(study, []):
                    found[study].append(one)
        return found

    @cached_property
    def studies(self) -> list[Study]:
        """The studies that lose something, in the order in which they are locked."""
        return sorted({row.study for row in self.rows} | set(self.examples), key=lambda s: s.pk)

    @property
    def since(self) -> datetime:
        """A time before which the site held none of this."""
        return min(study.created_at for study in self.studies)

    @cached_property
    def twins(self) -> list[Conversation]:
        """The managed studies' conversations that stay, though they have a text that goes."""
        texts = [turns for row in self.rows for turns in self._versions(row) if hash_of(turns)]
        same = Conversation.objects.singles().filter(study__in=self._managed, turns__in=texts)
        return list(same.exclude(pk__in=self.items).select_related("study"))

    def _versions(self, row: Row) -> Iterator[list[Turn]]:
        """Yield a row's text, and each earlier text that an import keeps for its undo."""
        part = "contexts" if isinstance(row, Context) else "conversations"
        earlier = (before.get(part, {}).get(str(row.pk)) for before in self._replaced(row.study))
        for one in (vars(row), *filter(None, earlier)):
            yield one["turns"]
            if reference := one.get("reference"):
                yield with_reply(one["turns"], reference)

    def _hashes(self, row: Row) -> set[str]:
        return set(map(hash_of, self._versions(row))) - {""}

    def _openings(self, row: Row) -> set[str]:
        texts = self._versions(row)
        if isinstance(row, Context):
            return set(map(hash_of, texts)) - {""}
        return {hash_of(opening_of(turns)) for turns in texts} - {""}

    def _copies(self, rows: set[Row]) -> Iterator[Row]:
        """Yield each row that has the id and the text of one of these.

        Among rounds and copies the id is enough, if either of the two has no text.
        """
        by_key = defaultdict(list)
        for row in rows:
            by_key[row.match_key].append(row)
        studies = Study.objects.exclude(source=Study.Source.PUBLISHED)
        alike = {"match_key__in": list(by_key), "study__in": studies}
        others: list[Row] = [
            *Conversation.objects.singles().filter(**alike).select_related("study"),
            *Context.objects.filter(**alike).select_related("study"),
        ]
        for other in (one for one in others if one not in self.rows):
            for row in by_key[other.match_key]:
                is_related = other.study in self._family(row.study)
                if is_related or other.study in self._managed:
                    own, theirs = self._hashes(row), self._hashes(other)
                    is_blank = type(row) is type(other) and not (own and theirs)
                    if own & theirs or (is_related and is_blank):
                        yield other

    def _of_same_context(self, rows: set[Row]) -> Iterator[Row]:
        """Yield these rows' contexts and the other replies to them, which repeat their words.

        An opening that several participants answered is the study's own material, so it stays.
        """
        for row in rows:
            named = usual_value(row.metadata, CONTEXT_NAMES) if type(row) is Conversation else ""
            key, study, openings = match_key(named or row.key), row.study, self._openings(row)
            alike: list[Row] = [
                *study.contexts.filter(match_key=key),
                *study.conversations.filter(pk__in=self._by_context(study).get(key, ())),
            ]
            group = [one for one in alike if openings & self._openings(one)]
            is_shared = len({participant_in(one.metadata) for one in group} - {""}) > 1
            if isinstance(row, Conversation) and (is_shared or self._keep_context):
                self.without_context.add(row)
                continue
            yield from group
            if len(group) > 1:
                self.rows[row] |= openings


def _family_of(study: Study) -> set[Study]:
    return {*study.rounds, *study.later_rounds, *study.copies}


def _replaced_in(study: Study) -> list[dict[str, Any]]:
    return list(study.imports.values_list("before", flat=True))


def _conversations_by_context(study: Study) -> dict[str, list[int]]:
    """Group a study's conversations by their context's id, or else by their own."""
    found = defaultdict(list)
    rows = study.conversations.singles().values_list("pk", "key", "metadata")
    for pk, key, metadata in rows.iterator():
        found[match_key(usual_value(metadata, CONTEXT_NAMES) or key)].append(pk)
    return found
