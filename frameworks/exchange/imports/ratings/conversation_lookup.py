"""Looking up the conversations that a file of ratings or measurements names."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import chain, product

from frameworks.accounts.rights import frameworks_of
from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID, ROUNDED_ID, clean_id
from frameworks.exchange.imports.ratings.pair_lookup import PairLookup
from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.table import Table, plain
from frameworks.models import Dimension, Pool, Removal, Role, Study, match_key
from frameworks.models.activity import acting_user
from frameworks.models.removal import keyed_hash
from frameworks.studies.erasing.records import Erased
from frameworks.studies.fields import group_key, usual_value
from frameworks.studies.systems import CONTEXT, CONTEXT_NAMES, SYSTEM, SYSTEM_NAMES, system_of
from frameworks.wording import listed, nearest, quoted

# Only this many unknown ids get a hint, since finding the nearest known id reads every id.
_MOST_HINTS = 20


class UnknownConversation(BadCell):
    pass


class ErasedConversation(UnknownConversation):
    """Raised for a withdrawn chat or an erased conversation. Imports skip its rows unasked."""


class ConversationLookup:
    """Finds a study's conversations by id, or by their context and the AI system that replied.

    It also caches other facts that an import needs: the names of the study's raters, metadata
    fields and pools. A pool is a rater computed as the mean of others, so it accepts no imported
    ratings.
    """

    def __init__(self, study: Study, match_zeros: bool = False) -> None:
        self.study, self.match_zeros = study, match_zeros
        self.has_pairs = study.pk is not None and study.has_pairs
        self.pairs = PairLookup(study)
        self._nearest: dict[str, str | None] = {}
        self._erased_names = cache(self._read_erased_names)
        self.roles = cache(self._read_roles)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The conversations' primary keys, by their ids."""
        return dict(self.study.conversations.singles().values_list("match_key", "pk"))

    @cached_property
    def ids(self) -> dict[int, str]:
        return {number: key for key, number in self.numbers.items()}

    def ids_of(self, number: int) -> list[str]:
        """List a conversation's id, or a pair's two ids in the order of its ratings."""
        return [self.ids[pk] for pk in self.pairs.named.get(number, [number])]

    def is_system(self, name: str) -> bool:
        return group_key(name) in self._systems

    @cached_property
    def _systems(self) -> set[str]:
        return set(map(group_key, self.pairs.systems.values()))

    @cached_property
    def kinds(self) -> dict[str, tuple[str, bool]]:
        """Each stored rater's kind, and whether they are the mean of several, by name."""
        rows = self.study.raters.values_list("name", "kind", "pooled")
        return {name: (kind, pooled) for name, kind, pooled in rows}

    @cached_property
    def live_pools(self) -> set[str]:
        pools = Pool.objects.filter(rater__study=self.study.pk)
        return set(pools.values_list("rater__name", flat=True)) if self.study.pk else set()

    @cached_property
    def raters(self) -> set[str]:
        return set(self.study.raters.values_list("name", flat=True)) if self.study.pk else set()

    def is_erased(self, name: str, source: str = "") -> bool:
        """Tell whether this name belongs to a rater whose identity was erased.

        It does not if the study now has a rater with that name. Erasures are looked up in every
        round of this study, and of `source`, the slug of the study that the file says it came from.
        """
        erased = self._erased_names(source)
        return bool(erased) and name not in self.raters and keyed_hash(name.casefold()) in erased

    def _read_erased_names(self, source: str) -> set[str]:
        if not self.study.pk:
            return set()
        studies = [self.study, *Study.objects.filter(slug=source)]
        uids = [str(one.uid) for study in studies for one in (*study.rounds, *study.later_rounds)]
        own = Removal.objects.filter(kind=Removal.Kind.IDENTITY, study_uid__in=uids)
        return {name for one in own for name in one.details["names"]}

    @cached_property
    def _erased(self) -> Erased:
        return Erased()

    def is_withdrawn(self, key: str) -> bool:
        return self._erased.has_id(key, self.study) and not self.has(key)

    @cached_property
    def fields(self) -> set[str]:
        """The normalised names of the study's metadata fields and other frameworks' dimensions."""
        if not self.study.pk:
            return set()
        found = self.study.conversations.values_list("metadata", flat=True)[:20]
        known = Dimension.objects.filter(framework__in=frameworks_of(acting_user()))
        others = known.exclude(framework=self.study.framework_id)
        return set(map(plain, chain(*found, others.values_list("key", flat=True))))

    def has(self, key: str) -> bool:
        if not self.study.pk:
            return False
        return match_key(key) in self.numbers or (self.match_zeros and len(self._fitting(key)) == 1)

    def id_in(self, table: Table, cells: Sequence[str]) -> str:
        """Return the conversation's id, given a row's id cells.

        Two cells may name a context and the AI system that replied to it. The id is then that
        reply's.
        """
        found = self._replies_to(*map(table.text, cells)) if len(cells) == 2 else []
        if len(found) > 1:
            raise BadCell(
                f"{quoted(cells[1])} has several replies to {quoted(cells[0])}: "
                f"{listed(found, 3)}. Name each by its conversation's id."
            )
        return found[0] if found else clean_id(table, cells)

    def take_context_and_system(
        self, table: Table, names: Sequence[set[str]], taken: dict[int, str]
    ) -> bool:
        """Identify conversations by their context and AI system, if that works better than ids.

        It works better if those two columns match more of the study's conversations than the id
        alone. If so, record the two columns in `taken` (position to meaning) and return True.
        """

        def places(meaning: str, usual: str) -> list[int]:
            named = (at for at, own in enumerate(names) if not own.isdisjoint(usual.split()))
            return columns.places(taken, meaning) or [at for at in named if at not in taken]

        ids, rows = places(ID, ""), [row for _, row in table.sample]
        contexts, systems = [*places(CONTEXT, CONTEXT_NAMES), *ids], places(SYSTEM, SYSTEM_NAMES)
        for context, system in product(contexts, systems):
            alone = max(sum(self.has(row[at].strip()) for row in rows) for at in (*ids, context))
            paired = sum(bool(self._replies_to(row[context], row[system])) for row in rows)
            if paired > alone or not (ids or alone):
                taken |= dict.fromkeys(ids, IGNORE) | {context: CONTEXT, system: SYSTEM}
                return True
        return False

    def _replies_to(self, context: str, system: str) -> list[str]:
        """List the ids of the conversations in which this AI system replies to this context.

        Search the conversations' metadata first. If that finds nothing, try the id
        `<context>_<system>`.
        """
        joined = f"{context.strip()}_{system.strip()}"
        found = self._replies.get((self._context_key(context), group_key(system)))
        return found or ([joined] if self.has(joined) else [])

    def _context_key(self, context: str) -> str:
        key = match_key(context.strip())
        return key.lstrip("0") if self.match_zeros and key.isdigit() else key

    @cached_property
    def _replies(self) -> dict[tuple[str, str], list[str]]:
        found = defaultdict(list)
        for key, own in self.study.conversations.order_by("position").values_list(
            "key", "metadata"
        ):
            if context := usual_value(own, CONTEXT_NAMES):
                found[self._context_key(context), group_key(system_of(own))].append(key)
        return found

    def find(self, key: str) -> int:
        """Return the primary key of the conversation with this id."""
        if (number := self.numbers.get(match_key(key))) is not None:
            return number
        if self.is_withdrawn(key):
            raise ErasedConversation(f"the conversation {quoted(key)} was erased.")
        fitting = self._fitting(key)
        if len(fitting) == 1 and (self.match_zeros or fitting[0] == re.split("[.,]", key)[0]):
            return self.numbers[fitting[0]]
        if re.fullmatch(r"\d{15}0+", key):
            raise BadCell(ROUNDED_ID.format(quoted(key)))
        if len(fitting) == 1:
            raise UnknownConversation(
                f"the study has no conversation {quoted(key)}, but has {quoted(fitting[0])}. A "
                "spreadsheet may have dropped the zeros. Are they the same? If so, give "
                "--match-zeros. If not, --skip-unknown leaves such rows out.",
                ("match_zeros", ""),
            )
        raise UnknownConversation(
            f"the study has no conversation {quoted(key)}. {self._hint(key)} "
            "Otherwise, --skip-unknown leaves such rows out.",
            ("skip_unknown", ""),
        )

    def _read_roles(self, number: int) -> list[str]:
        turns = self.study.conversations.values_list("turns", flat=True).get(pk=number)
        return [one["role"] for one in turns]

    def is_spoken_by(self, number: int, turn: int, wanted: Sequence[str]) -> bool:
        """Tell whether a turn has one of these roles. Without the text, any turn may have.

        Refuse a turn that the conversation lacks.
        """
        roles = self.roles(number)
        if roles and turn > len(roles):
            raise BadCell(f"there is no turn {turn}: the conversation has {len(roles)}.")
        return not roles or roles[turn - 1] in wanted

    def check_turn(self, number: int, turn: int, dimension: Dimension) -> None:
        """Refuse a turn that the conversation lacks, or that the question is not asked of."""
        if not self.is_spoken_by(number, turn, list(filter(dimension.is_asked_of, Role.values))):
            raise BadCell(
                f"turn {turn} is the {self.roles(number)[turn - 1]}'s, and {dimension.key} is "
                f"asked of the {dimension.speaker}'s. Turns of both roles count, from 1."
            )

    def _fitting(self, key: str) -> list[str]:
        """List the study's ids that equal `key` as a number.

        For example, `007` is found for `7`, and also for `7.0`, which is how pandas may write it.
        """
        whole = re.fullmatch(r"(\d+)|(\d{1,15})[.,]0+", key)
        return self._by_number.get((whole[1] or whole[2]).lstrip("0"), []) if whole else []

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for key in filter(str.isdigit, self.numbers):
            found[key.lstrip("0")].append(key)
        return found

    def _hint(self, key: str) -> str:
        if fitting := self._fitting(key):
            return f"It may be any of {listed(map(quoted, fitting))}, so correct it in the file."
        if key not in self._nearest and len(self._nearest) < _MOST_HINTS:
            self._nearest[key] = nearest(key, self.numbers)
        if close := self._nearest.get(key):
            return f"The nearest known id is {quoted(close)}."
        return "Import the conversations first."
