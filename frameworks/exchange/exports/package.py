"""The `study` layout: the replication package, whose files `exchange/package/format.py` declares.

Its tables are calculated from its own data files, loaded into an empty database. So they are the
tables that a reader gets, and cannot show a name or a text that the data files leave out.
"""

import csv
import io
import json
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property, partial
from operator import itemgetter
from typing import Any
from uuid import UUID

from django.db.models import Case, F, Max, QuerySet, Value, When
from django.utils import timezone

from frameworks import __version__, progress
from frameworks import models as m
from frameworks.accounts.rights import EVERY_RIGHT, acting_rights, fixed_at
from frameworks.exchange.exports import ratings, records
from frameworks.exchange.exports.redaction import Redaction
from frameworks.exchange.exports.selection import Selection, answer_names
from frameworks.exchange.package import option_keys, reading, storing
from frameworks.exchange.package.format import FORMAT, MANIFEST, PARTS, Part
from frameworks.exchange.package.glossary import OF_PAIRS, meaning_of
from frameworks.exchange.package.readme import Described, readme
from frameworks.models.activity import acting_as
from frameworks.models.database import scratch
from frameworks.models.rater import lineage
from frameworks.refusal import Refusal
from frameworks.reports.output import formats
from frameworks.reports.tables import TABLES
from frameworks.studies import gold_sets
from frameworks.studies.erasing.records import count_erased
from frameworks.studies.frameworks.files import framework_file
from frameworks.web import spreadsheets
from frameworks.wording import counted, listed


class Contents:
    """What a study's package holds and leaves out, and its data files."""

    def __init__(self, selection: Selection) -> None:
        if len(selection.studies) > 1:
            raise Refusal("A replication package holds one study. Choose which.")
        if selection.kinds or selection.names:
            raise Refusal("A replication package holds every rater, or its figures would differ.")
        [self.study] = selection.studies
        if not all(map(acting_rights().may_read, self.study.rounds)):
            raise Refusal(
                "A replication package holds the earlier rounds too, so it needs a role in each "
                "of them. The other layouts hold this round alone."
            )
        self.selection = replace(
            selection, studies=self.study.rounds, gold_set="", hides_unwilling=True
        )
        self._rounds, self._redaction = self.selection.studies, Redaction(self.selection)
        running = m.JudgeRun.objects.filter(judge__rater__study__in=self._rounds)
        if busy := running.filter(state__in=m.BaseJob.BUSY).first():
            raise Refusal(f"The judge {busy.judge} is running. Export the package when it ends.")

    @property
    def counts(self) -> list[tuple[Part, int]]:
        """Each data file that has rows, with their number."""
        return [(part, count) for part in PARTS if (count := self._stored(part).count())]

    @property
    def notes(self) -> list[str]:
        """Sentences on what is left out."""
        chosen, coded = self.selection, self._redaction.field_codes
        notes = [
            "It has no account, key or token, no unfinished answers, and no history of changes."
        ]
        if forbade := m.Rater.objects.filter(study__in=self._rounds, forbids_use=True).count():
            notes.append(
                f"It leaves out {counted(forbade, 'rater')} who asked that their ratings not be "
                "used. So its methods text does not count them, and its tables do not use their "
                "answers to questionnaires."
            )
        if chosen.pseudonyms:
            notes.append(
                "Raters' names and Prolific ids are replaced by pseudonyms. Names stay in "
                "conversations, the framework, questionnaires' questions and unchanged fields. "
                "In other texts, a first name or a name of one word stays."
            )
        if chosen.without_texts:
            notes.append(
                "It has no conversation's text, and no quote, comment, reason, written answer, "
                "guidelines or prompt. The framework with its examples, questionnaires' questions, "
                "the consent text and the notices to raters stay as you wrote them."
            )
        dropped = self._redaction.dropped_fields
        if gone := sorted(dropped - coded.keys()):
            notes.append(f"These fields are left out, with their figures: {listed(gone, 50)}.")
        asked = m.Questionnaire.objects.filter(study__in=self._rounds)
        answers = {name for one in asked for own in answer_names(one).values() for name in own}
        if answers := answers - dropped:
            but = ", unless they are written answers" if chosen.without_texts else ""
            notes.append(f"Each person's answers stay{but}: {listed(sorted(answers), 50)}.")
        if coded:
            notes.append(
                "In these fields, codes show only which conversations have the same value: "
                f"{listed(coded, 50)}."
            )
        return list(map(chosen.without_names, notes))

    @property
    def unchanged_fields(self) -> list[tuple[str, list[str]]]:
        return list(self._redaction.unchanged_fields.items())

    @property
    def origins(self) -> dict[str, dict[str, int]]:
        """What each round's methods text needs besides the data files. See `Study.origin`."""
        joined = m.Participant.objects.filter(rater__forbids_use=False)
        return {
            one.slug: {
                "is_published": one.origin.get("is_published", 0)
                or int(one.source == one.Source.PUBLISHED),
                "joined": one.origin.get("joined", 0) + joined.filter(link__study=one).count(),
                "erased": count_erased(one),
            }
            for one in self._rounds
        }

    def files(self) -> dict[str, bytes]:
        """Return the frameworks and the data files, by their paths."""
        found = {
            f"frameworks/{study.framework.key}.toml": framework_file(study.framework).encode()
            for study in self._rounds
        }
        for part in PARTS:
            if self._stored(part).exists():
                rows = self._redaction.applied(part, self._rows(part))
                names = tuple(column.name for column in part.written(self.selection.has_pairs))
                if names != part.Row._fields:
                    rows = map(itemgetter(*map(part.Row._fields.index, names)), rows)
                found[part.path] = _csv(names, _written(rows))
        return found

    def _stored(self, part: Part) -> QuerySet[Any]:
        rows = part.model.objects.filter(**{f"{part.to_study}__in": [s.pk for s in self._rounds]})
        if part.only:
            rows = rows.filter(part.only)
        for column in (one for one in part.columns if one.name == "rater"):
            rows = rows.exclude(**{column.lookup.removesuffix("name") + "forbids_use": True})
        is_quote = part.model is m.Quote
        return rows.none() if is_quote and self.selection.without_texts else rows.order_by("pk")

    def _rows(self, part: Part) -> Iterator[Any]:
        sources = [self._adjudicator if c.name == "adjudicator" else c.lookup for c in part.columns]
        rows = map(part.Row._make, self._stored(part).values_list(*sources).iterator(5000))
        if part.model is m.Sample:
            return map(self._with_positions, list(rows))
        if part.model is m.Measurement:
            current = set(self._current_measurements())
            return (row for row in rows if (row.study, row.metric, row.conversation_id) in current)
        return option_keys.as_keys(part, rows, {one.slug: one for one in self._rounds})

    @cached_property
    def _adjudicator(self) -> Case:
        """An expression for the name of the rater who set an adjudicated value, if any did.

        Reports warn when a rater is scored against gold that they set. They know that from the
        adjudicator's account, which a package does not hold.
        """
        cases = [When(adjudicator__forbids_use=False, then=F("adjudicator__name"))]
        for study in self._rounds:
            for user, rater in gold_sets.adjudicating_raters(study.pk):
                if not rater.forbids_use:
                    cases.append(When(gold_set__study=study, user=user, then=Value(rater.name)))
        return Case(*cases)

    def _with_positions(self, sample: Any) -> Any:
        """Turn each draw's `last` from a conversation's primary key into its position."""
        own = m.Conversation.objects.filter(study__slug=sample.study)
        newest = Max("position", default=-1)
        draws = [d | own.filter(pk__lte=d["last"]).aggregate(last=newest) for d in sample.draws]
        return sample._replace(draws=draws)

    def _current_measurements(self) -> Iterator[tuple[str, str, str]]:
        from frameworks.metrics.stored import current_scores  # It loads NumPy.

        for study in self._rounds:
            keys = dict(study.conversations.values_list("pk", "key"))
            for metric, scores in current_scores(study).items():
                yield from ((study.slug, metric.name, keys[pk]) for pk in scores.conversations)


def package_file(selection: Selection) -> bytes:
    progress.report("Reading the study", 0, 1)
    with scratch.one_moment():
        for study in selection.studies:
            study.refresh_from_db()
        contents = Contents(selection)
        files, notes, origins = contents.files(), contents.notes, contents.origins
        if kept := [
            contents.selection.without_names(name) for name, _ in contents.unchanged_fields
        ]:
            notes.append(f"These fields are unchanged: {listed(kept, 50)}.")
        gold = contents.selection.label(selection.gold_set)[:100]
    selection.notes += notes
    manifest = {
        "format": FORMAT,
        "attune": __version__,
        "made_at": timezone.now().isoformat(timespec="seconds"),
        "pseudonyms": selection.pseudonyms,
        "without_texts": selection.without_texts,
        "origins": origins,
        "files": {path: reading.checksum(content) for path, content in files.items()},
    }
    package = reading.parsed(files, manifest)
    # The tables are calculated in a database that has the package's studies alone, and no accounts.
    with acting_as(None), fixed_at(EVERY_RIGHT):
        calculated, described = _calculated(package, gold)
    for part in (one for one in PARTS if one.path in files):
        described[part.path] = Described(
            f"{part.about}.",
            {c.name: c.meaning for c in part.written(contents.selection.has_pairs)},
        )
    texts = {
        "README.md": readme(package.study.name, notes, described).encode(),
        MANIFEST: json.dumps(manifest, indent=1).encode(),
    }
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in (texts | calculated | files).items():
            archive.writestr(f"{contents.study.slug}/{path}", content)
    return file.getvalue()


def _calculated(
    package: reading.Package, gold: str
) -> tuple[dict[str, bytes], dict[str, Described]]:
    """Return the files that are calculated from the data files, and each table's description."""
    from frameworks.reports.data.analysis import Analysis
    from frameworks.reports.output.methods import methods_text

    files, described = {}, {}
    with scratch.EmptyDatabase() as database:
        with database.in_use():
            study = storing.store(package, [row.study for row in package.rows["studies"]], {})[-1]
            analysis = Analysis.of(study, gold_sets.chosen(study, gold))
            questions = {one.key: f"The answer to “{one.question}”" for one in study.dimensions}
            questions |= {
                f"{key}.score": f"The exact `{key}`: 1 for better, 0.5 for a tie and 0 for worse"
                for key in questions
            }
            if study.has_pairs:
                questions |= OF_PAIRS
            chosen = Selection([study], gold=True, gold_set=gold)
        makers: dict[str, tuple[str, Callable[[], Iterator[bytes]]]] = {
            "ratings.csv": (
                "The ratings that count, and gold. `N/A` is “not applicable”.",
                partial(_layout, ratings.wide_layout, chosen),
            )
        }
        if package.has_texts:
            layout = partial(_layout, records.conversations_layout, chosen)
            makers["conversations.csv"] = "Each turn of each conversation.", layout
        for name, table in TABLES.items():
            render = partial(formats.render, table, [analysis], "csv")
            makers[f"tables/{name}.csv"] = f"{table.title}. {table.reading}", render
        for done, (path, (about, make)) in enumerate(makers.items()):
            progress.report("Calculating the tables", done, len(makers))
            with database.in_use():
                try:
                    content = b"".join(spreadsheets.as_file(make(), "csv"))
                except Refusal:  # The table does not apply, as when no field forms groups.
                    continue
            rows = csv.reader(io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", newline=""))
            header, own = next(rows), questions if path == "ratings.csv" else {}
            if next(rows, None) or own:
                files[path] = content
                described[path] = Described(about, {c: own.get(c) or meaning_of(c) for c in header})
        with database.in_use():
            files["methods.txt"] = methods_text([analysis]).encode()
    return files, described


def _layout(layout: Callable[[Selection], Any], selection: Selection) -> Iterator[bytes]:
    rows = layout(selection)
    return spreadsheets.WRITERS["csv"](next(rows), rows)


def _csv(header: tuple[str, ...], rows: Iterator[Any]) -> bytes:
    return b"".join(spreadsheets.as_file(spreadsheets.WRITERS["csv"](header, rows), "csv"))


def _written(rows: Iterator[Any]) -> Iterator[list[Any]]:
    """Turn the values that CSV has no form for into text."""
    forms: dict[type, Callable[[Any], Any]] = {
        **dict.fromkeys((list, dict), partial(json.dumps, ensure_ascii=False)),
        datetime: lambda time: time.astimezone(UTC).isoformat(),
        UUID: lineage,
    }
    for row in rows:
        yield [forms[type(cell)](cell) if type(cell) in forms else cell for cell in row]
