"""The plan of a ratings import: the files, compared with what the study already holds."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

from django.db.models import QuerySet

from frameworks.exchange.imports import remembered
from frameworks.exchange.imports.plan import Plan
from frameworks.exchange.imports.ratings import conditions, quotes_and_comments, sides
from frameworks.exchange.imports.ratings.conversation_lookup import ConversationLookup
from frameworks.exchange.imports.ratings.dimensions import Dimensions
from frameworks.exchange.imports.ratings.merging import Collection
from frameworks.exchange.imports.ratings.parsing import TAKES_NO_RATINGS
from frameworks.exchange.imports.ratings.values import shown
from frameworks.exchange.options import Options
from frameworks.exchange.problems import MOST_LISTED, Problem
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import Table, read_table
from frameworks.models import (
    WHOLE,
    Dimension,
    ImportRun,
    Kind,
    Origin,
    Rater,
    Rating,
    Study,
    rating_writes,
)
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed

_BEYOND_CHANCE = 10  # Fewer ratings than this could equal an erased rater's by chance.


@dataclass
class PlannedRater:
    name: str
    kind: str
    pooled: bool
    why: str  # where the kind came from
    ratings: int
    stored: Rater | None

    @property
    def is_changed(self) -> bool:
        stored = self.stored
        return stored is not None and (stored.kind, stored.pooled) != (self.kind, self.pooled)


class RatingsPlan(Plan):
    what = "ratings"

    def __init__(self, study: Study, files: Sequence[File], options: Options) -> None:
        super().__init__(study, files, options)
        self._questions = self._stored_questions()
        self._dimensions = dimensions = Dimensions(list(study.framework.dimensions.all()))
        self._lookup = lookup = ConversationLookup(study, options.match_zeros)
        self._collection = collection = Collection(dimensions, lookup, options)
        self._parsed = parsed = collection.parsed
        self.understood, self.notes = collection.understood, collection.notes
        parsed.problems = self.problems
        self._read_files()
        self._check_conditions()
        rated = {pk for answers in parsed.submissions.values() for pk, _ in answers}
        if rated and (unrated := [one.label for one in dimensions.all if one.pk not in rated]):
            self.notes.append(f"It has no ratings of {listed(unrated, 6)}.")
        if lookup.has_pairs and (count := sum(pk < 0 for pk in self._rated)):
            self.notes.append(f"It makes {counted(count, 'new pair')}.")
        self.problems.add(*remembered.questions_on_shift(study, self.tables, options))

        self.raters = self._plan_raters()
        # Give each new rater a temporary negative key, which no stored rating can match.
        self._pks = {rater.name: -at for at, rater in enumerate(self.raters, 1)}
        self._pks |= dict(study.raters.values_list("name", "pk"))
        self._fingerprint = self._stored_fingerprint()
        self._difference = difference = self._compare(self._pks)
        submissions = (*difference.new, *(one.key for one in difference.different))
        self._check_changed_raters({rater for rater, _ in submissions})
        self._plan_quotes_and_comments()
        if count := len(rating_writes.withdrawn_by(study, difference)):
            self.warnings.append(
                f"Overwriting withdraws {counted(count, 'stored answer')} to questions that are "
                "then no longer asked."
            )
        self._warn_of_erased_raters()

    def _read(self, file: File) -> None:
        table = read_table(file, self.options, self._dimensions.knows)
        self._collection.add(table, self.study.framework.key)

    def _finish_reading(self) -> None:
        self._collection.finish()

    @property
    def _subject(self) -> str:
        total = counted(self.new + self.same + self.different, "rating")
        return f"{total} by {counted(len(self.raters), 'rater')}"

    @property
    def _rated(self) -> list[int]:
        """The conversations or pairs that the files rate, in the order of their first rows."""
        return list(dict.fromkeys(item for _, item in self._parsed.submissions))

    @property
    def changes_something(self) -> bool:
        replaces = self.different and not self.options.keep_existing
        raters = any(rater.is_changed for rater in self.raters)
        return bool(self.new or replaces or raters or self._adds_text)

    def _check_conditions(self) -> None:
        """Refuse the answers to questions that were not asked, and leave out such “N/A” cells."""
        self._consulted: set[int | None] = set()
        if self.problems:  # An earlier answer that could not be read would seem to be missing.
            return
        dimensions, keep = self._dimensions, self.options.keep_existing
        found = conditions.find_unasked(self.study, dimensions.all, self._parsed, keep)
        self._consulted = found.earlier_runs
        for key in (*found.not_applicable, *found.overruled):
            self._parsed.discard(key)
        if count := len(found.overruled):
            self.notes.append(
                f"Left out {counted(count, 'answer')} to questions that are not asked after the "
                "answers that the study keeps."
            )
        places = self._collection.places(set(found.refused[:MOST_LISTED]))
        for key, (table, line) in places.items():
            message = (
                f"{self._collection.describe(key)} is given, but is asked only if their "
                f"{conditions.condition_of(dimensions.with_pk(key[1][0]))}. "
                "Empty this cell, or correct the earlier answer."
            )
            self.problems.add(table.problem(message, line))
        self.problems.count += len(found.refused) - len(places)

    def _plan_raters(self) -> list[PlannedRater]:
        stored = {rater.name: rater for rater in self.study.raters.all()}
        self._known_names = [name for name, rater in stored.items() if not rater.pooled]
        counts: Counter[str] = Counter()
        for (name, _), answers in self._parsed.submissions.items():
            counts[name] += len(answers)
        planned = []
        for name, count in counts.items():
            known = stored.get(name)
            kinds = (
                (self.options.kind, "as given"),
                (self._parsed.kinds.get(name), "from the file"),
                (known and known.kind, "as already in the study"),
                (Kind.CROWD.value, "by default"),
            )
            kind, why = next((kind, why) for kind, why in kinds if kind)
            was_pooled = known is not None and known.pooled
            pooled = self.options.pooled or name in self._parsed.pooled or was_pooled
            planned.append(PlannedRater(name, kind, pooled, why, count, known))

        for kind, why in dict.fromkeys((rater.kind, rater.why) for rater in planned):
            names = listed(r.name for r in planned if (r.kind, r.why) == (kind, why))
            self.notes.append(f"Kind {kind} ({why}): {names}.")
        if changed := [r.name for r in planned if r.is_changed]:
            self.notes.append(f"This changes the kind or pooling of {listed(changed)}.")
        if uncounted := [r.name for r in planned if r.stored and not r.stored.is_counted]:
            self.notes.append(f"Not counted, as excluded or not qualified: {listed(uncounted)}.")
        return planned

    def _plan_quotes_and_comments(self) -> None:
        quotes = quotes_and_comments.new_quotes(self.study, self._parsed)
        comments, left_out = quotes_and_comments.new_comments(self.study, self._parsed)
        self._adds_text = bool(quotes or comments)
        for count, what in ((len(quotes), "new quote"), (len(comments), "new comment")):
            if count:
                self.notes.append(f"{counted(count, what)}.")
        if left_out:
            self.notes.append(
                f"Left out {counted(left_out, 'comment')}: the rater has no "
                "ratings of that conversation, or has another comment on it."
            )

    def _check_changed_raters(self, changed: set[int]) -> None:
        """Check the raters whose ratings this import would add or change.

        Refuse if one is an LLM judge. Warn if one is a person who was invited to rate in the
        browser.
        """
        # A judge's ratings may come only from its recorded replies.
        for judge in self.study.raters.filter(judge__isnull=False):
            if judge.pk in changed:
                said = f"{judge.name} is a judge here. Give these ratings another name."
                self.problems.add(Problem(said))
        invited = self.study.raters.exclude(user=None, invitations=None)
        if names := [rater.name for rater in invited if rater.pk in changed]:
            self.warnings.append(
                f"Invited to rate in the browser: {listed(names)}. The file's ratings will count "
                "as theirs, and they will not be given those conversations. If they are someone "
                "else's, use another name."
            )

    def _warn_of_erased_raters(self) -> None:
        """Warn if a new rater's ratings all match those of a rater whose identity was erased.

        They are probably the same person, and the import would count their ratings twice.
        """
        new = {r.name for r in self.raters if r.stored is None and r.ratings >= _BEYOND_CHANCE}
        erased = self.study.raters.exclude(erased_at=None)
        if not (new and erased.exists()):
            return
        stored: defaultdict[int, set[tuple[Any, ...]]] = defaultdict(set)
        given: defaultdict[str, set[tuple[Any, ...]]] = defaultdict(set)
        for rater, *rating in Rating.objects.filter(submission__rater__in=erased).values_list(
            "submission__rater", "submission__conversation", "dimension", "turn", "value"
        ):
            stored[rater].add(tuple(rating))
        for (name, conversation), answers in self._parsed.submissions.items():
            if name in new:
                given[name] |= {(conversation, *asked, value) for asked, value in answers.items()}
        if again := [name for name in given if any(map(given[name].issubset, stored.values()))]:
            self.warnings.append(
                f"The ratings of {listed(again)} are already here, under an erased identity. "
                "This file would count them twice, and bring the name back."
            )

    def _compare(self, pks: dict[str, int]) -> rating_writes.Difference:
        """Compare the files with the stored ratings. `pks` has the raters' primary keys by name."""
        submissions = {
            (pks[name], conv): answers for (name, conv), answers in self._parsed.submissions.items()
        }
        difference = rating_writes.compare(self.study, submissions)
        self._begin_comparing()
        self.new, self.same = difference.new_count, difference.same
        self._earlier_runs.update(difference.earlier_runs, self._consulted)
        names = {pk: name for name, pk in pks.items()}
        keyed = (((names[r.key[0]], r.key[1]), r.question) for r in difference.different)
        first = dict(zip(islice(keyed, MOST_LISTED), difference.different, strict=False))
        is_asked = not (self.options.replace or self.options.keep_existing)
        places = self._collection.places(set(first)) if first and is_asked else {}
        for key, one in first.items():
            dimension = self._dimensions.with_pk(one.question[0])
            old, new = shown(one.old_value, dimension), shown(one.new_value, dimension)
            self._differs(
                f"{self._collection.describe(key)} is stored as {old}, but the file has {new}.",
                partial(_located, places.get(key)),
            )
        self.different = len(difference.different)
        self.problems.count += is_asked * (self.different - len(first))
        if self.options.keep_existing:
            # The file's differing ratings will not be stored, so drop the quotes that go with them.
            for key in (*first, *keyed):
                self._parsed.quotes.pop(key, None)
            difference.different = []
        return difference

    def preview_sample(self) -> dict[str, Any]:
        dimensions = self._dimensions.all
        submissions = list(islice(self._parsed.submissions.items(), 5))
        names = dict.fromkeys([*(rater.name for rater in self.raters), *self._known_names])
        has_turns = any(dimension.is_of_turns for dimension in dimensions)
        return {
            "has_turns": has_turns,
            "has_pairs": self._lookup.has_pairs,
            "raters": [(r.name, r.kind, r.ratings, r.stored is None) for r in self.raters[:20]],
            "rater_names": list(names)[:200],
            "more_raters": max(len(self.raters) - 20, 0),
            "dimensions": [dimension.label for dimension in dimensions],
            "sheets": [
                [
                    *self._lookup.ids_of(conv),
                    name,
                    *([turn or "whole"] if has_turns else []),
                    *(shown(own[d.pk, turn], d) if (d.pk, turn) in own else "" for d in dimensions),
                ]
                for (name, conv), own in submissions
                for turn in sorted({turn for _, turn in own}, key=lambda t: (t == WHOLE, t))
            ][:10],
        }

    def _stored_questions(self) -> list[tuple[Any, ...]]:
        own = Dimension.objects.filter(framework__studies=self.study)
        fields = ("pk", "scale_min", "scale_max", "asked_of", "allows_not_applicable")
        more = ("type", "option_keys", "speaker", "only_if", "allows_ties")
        return list(own.order_by("pk").values_list(*fields, *more))

    def _stored_raters(self) -> QuerySet[Rater]:
        return self.study.raters.filter(name__in=[rater.name for rater in self.raters])

    def _stored_fingerprint(self, own_import: int = 0) -> list[Any]:
        """Return a value that changes whenever the files must be compared with the study again."""
        raters = self._stored_raters()
        # Count the imports too: one that was made and then undone leaves no other trace.
        imports = self.study.imports.exclude(pk=own_import).count()
        return [imports, dict(raters.values_list("name", "pk")), rating_writes.fingerprint(raters)]

    def _require_unchanged_study(self) -> None:
        """Refuse if the study changed between checking the files and getting the study's lock."""
        rated = {conversation for _, conversation in self._parsed.submissions}
        if self._lookup.has_pairs:
            rated = {pk for pair in rated for pk in self._lookup.pairs.named[pair]}
        gone = rated.difference(self.study.conversations.values_list("pk", flat=True))
        if gone or self._stored_questions() != self._questions:
            raise Refusal(
                "The study's conversations or framework changed while the file was being read. "
                "Nothing was stored. Import it again."
            )

    def prepare(self) -> None:
        super().prepare()
        self._difference.stage()

    def _write(self, run: ImportRun) -> None:
        self._require_unchanged_study()
        locks.lock_raters(self._stored_raters())
        is_unchanged = self._stored_fingerprint(run.pk) == self._fingerprint
        pks = self._write_raters(run)
        moved = self._lookup.pairs.store(self._rated, run) if self._lookup.has_pairs else {}
        if moved:
            self._parsed.move_pairs(moved)
        if is_unchanged and not moved:
            now = {self._pks[rater.name]: pks[rater.name] for rater in self.raters}
            difference = self._difference.with_raters(now)
        else:
            self._check_conditions()
            difference = self._compare(pks)
        self.check()
        rating_writes.store(self.study, difference, origin=Origin.IMPORT, user=run.user, run=run)
        quotes_and_comments.write_quotes(run, self._parsed)
        quotes_and_comments.write_comments(run, self._parsed)
        if self._parsed.sides:
            sides.write_sides(run, self._parsed)
        rating_writes.finish(self.study, difference)
        if moved:
            self.study.bump_revision(everything=True)
        if changed := [pk for pk, was in run.before["raters"].items() if was]:
            rating_writes.refresh_pools(self.study, changed)

    def _write_raters(self, run: ImportRun) -> dict[str, int]:
        """Make or change the files' raters, and return every rater's primary key by name."""
        stored = {rater.name: rater for rater in self._stored_raters().select_related("pool")}
        before: dict[int, Any] = run.before.setdefault("raters", {})
        new = []
        for planned in self.raters:
            own = {"kind": planned.kind, "pooled": planned.pooled}
            if (rater := stored.get(planned.name)) is None:
                new.append(Rater(study=self.study, name=planned.name, **own))
            elif rater.is_live_pool:
                raise Refusal(TAKES_NO_RATINGS.format(planned.name))
            elif planned.is_changed:
                before[rater.pk] = {"kind": rater.kind, "pooled": rater.pooled}
                self.study.raters.filter(pk=rater.pk).update(**own)
        Rater.objects.bulk_create(new)
        pks = dict(self.study.raters.values_list("name", "pk"))
        before |= {pks[rater.name]: None for rater in new}
        return pks


def _located(row: tuple[Table, int] | None, message: str, asks: tuple[str, str]) -> Problem:
    return row[0].problem(message, row[1], asks=asks) if row else Problem(message, asks=asks)
