"""Writing a package's rows to the database, as new studies."""

import secrets
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import count
from operator import attrgetter, itemgetter
from typing import Any

from django.db import connections, models
from django.utils import timezone

from frameworks import models as m
from frameworks.accounts.rights import frameworks_of
from frameworks.exchange.package import option_keys
from frameworks.exchange.package.format import PART_OF, PARTS, Part
from frameworks.exchange.package.reading import Package
from frameworks.metrics.kinds import KINDS, digest_for
from frameworks.metrics.texts import texts_in
from frameworks.models import rating_writes
from frameworks.models.activity import acting_user
from frameworks.models.database import bulk
from frameworks.refusal import Refusal
from frameworks.studies.copies import inherit_from_originals
from frameworks.studies.fields import LEFT_OUT
from frameworks.studies.frameworks import changes, files
from frameworks.studies.questionnaires import format as questionnaires
from frameworks.studies.setup import create_study
from frameworks.studies.toml_files import Fields
from frameworks.wording import listed, quoted

Getter = Callable[[Any], Any]  # takes a row, and returns the value to store in one field


def store(package: Package, slugs: list[str], record: Fields) -> list[m.Study]:
    """Make a study for each round, with these slugs. The caller must hold a transaction.

    `record` has the fields of the `ImportRun` that each study gets.
    """
    studies: dict[str, m.Study] = {}
    previous = None
    for row, slug in zip(package.rows["studies"], slugs, strict=True):
        studies[row.study] = previous = _new_study(package, row, slug, previous)
        origin = package.origins.get(row.study, {})
        previous.imports.create(**record, before={"study": None, "origin": origin})
    writer = _Writer(studies)
    for part in PARTS[1:]:
        for rows in filter(None, _in_stages(part, package.rows[part.name])):
            writer.write(part, list(option_keys.as_numbers(part, iter(rows), studies)))
    for row in package.rows["studies"]:
        study = studies[row.study]
        if not study.codebooks.filter(number=study.codebook_number).exists():
            raise Refusal(f"The package lacks the codebook of {row.study}.")
        _mark_measurements_current(study)
        study.bump_revision(everything=True)
        # Pause a study without texts, so that no rater is given an empty conversation.
        is_blank = row.state == m.Study.State.OPEN and not package.has_texts
        study.state = m.Study.State.PAUSED if is_blank else row.state
        study.save(update_fields=["state"])
    return list(studies.values())


def _in_stages(part: Part, rows: list[Any]) -> list[list[Any]]:
    """Split off the pairs, which refer to other rows of their own file and so must follow them."""
    if part.model is not m.Conversation:
        return [rows]
    return [[row for row in rows if not row.first], [row for row in rows if row.first]]


def framework_key(fields: Fields, dimensions: list[Fields]) -> str:
    """Return the key that a package's framework has on this site, or would get.

    If the site has a different framework of that key, the key gets a number. The site's own
    framework must not change, and the study must keep the questions that its raters answered. The
    key of a framework that the user may not see gets a number too, whatever that framework holds.
    """
    visible = frameworks_of(acting_user())

    def is_usable(key: str) -> bool:
        stored = m.Framework.objects.filter(key=key).first()
        if stored and not visible.contains(stored):
            return False
        return not stored or files.parse(files.document_of(stored)) == (
            fields | {"key": key},
            dimensions,
        )

    keys = (fields["key"] if n == 1 else f"{fields['key'][:74]}_{n}" for n in count(1))
    return next(filter(is_usable, keys))


def _new_study(package: Package, row: Any, slug: str, previous: m.Study | None) -> m.Study:
    fields, dimensions = package.frameworks[row.framework]
    key = framework_key(fields, dimensions)
    if not m.Framework.objects.filter(key=key).exists():
        changes.add_framework(fields | {"key": key}, dimensions, acting_user())
    study = create_study(slug, key, previous_round=previous)
    study.codebooks.all().delete()
    settings = {c.lookup: value for c, value in zip(PARTS[0].columns, row, strict=True)}
    for name in ("slug", "framework__key", "state"):
        del settings[name]
    # Only `load_published` checks the published data, so no package may pass for them.
    if row.source == m.Study.Source.PUBLISHED:
        settings["source"] = m.Study.Source.OWN
    m.Study.objects.filter(pk=study.pk).update(**settings)
    study = m.Study.objects.get(pk=study.pk)
    inherit_from_originals(study)
    return study


def _mark_measurements_current(study: m.Study) -> None:
    """Give each measurement the digest of its texts, so that changing them outdates it."""
    own = m.Measurement.objects.filter(metric__study=study)
    if rows := list(own.values_list("pk", "metric__kind", "conversation")):
        texts = texts_in(study)
        bulk.execute_many(
            f"UPDATE {m.Measurement._meta.db_table} SET digest = %s WHERE id = %s",
            [(digest_for(kind, texts.get(conversation)), pk) for pk, kind, conversation in rows],
        )


class _Writer:
    """Inserts each part's rows in the file's order, on which some figures depend."""

    def __init__(self, studies: dict[str, m.Study]) -> None:
        self._studies = studies  # by the slug in the package

    def write(self, part: Part, rows: list[Any]) -> None:
        getters = self._getters(part)
        if part.model is m.Rating:
            self._write_ratings(rows, getters)
            return
        getters |= self._calculated(part, rows)
        database, fields = connections["default"], []
        for field in part.model._meta.concrete_fields:
            if field.name not in getters and (field.primary_key or field.has_db_default()):
                continue
            get: Getter = getters.get(field.name, partial(_default, field))
            adapt: Getter = partial(field.get_db_prep_save, connection=database)
            if isinstance(field, models.DateTimeField):
                adapt = cache(adapt)  # Many rows share a time, and the write lock is held.
            if isinstance(field, models.JSONField | models.DateTimeField | models.UUIDField):
                get = partial(_adapted, get, adapt)
            fields.append((field.name, get))
        # Make the values first, since PostgreSQL can answer no query while it is copying rows in.
        values = [[get(row) for _, get in fields] for row in rows]
        bulk.insert(part.model, [name for name, _ in fields], values, many=True)
        if part.model is m.Rater:
            self._link_rounds(rows)

    def _getters(self, part: Part) -> dict[str, Getter]:
        getters: dict[str, Getter] = {}
        # For each foreign key, the lookups that identify its row, by the column's place.
        references: dict[str, dict[int, str]] = defaultdict(dict)
        for place, column in enumerate(part.columns[1:], 1):
            name, _, rest = column.lookup.partition("__")
            if rest:
                references[name][place] = rest
            else:
                getters[name] = itemgetter(place)
        if part.to_study == "study":
            references["study"] = {0: "slug"}
        references.pop("earlier", None)  # It points into another study: see `_link_rounds`.
        return getters | {name: self._finder(part, name, own) for name, own in references.items()}

    def _finder(self, part: Part, name: str, lookups: dict[int, str]) -> Getter:
        """Make the function that finds the primary key of what a row refers to by name or id."""
        field = part.model._meta.get_field(name)
        target, key_of = field.related_model, itemgetter(0, *lookups)
        known: dict[tuple[Any, ...], int | None] = {}
        for slug, study in self._studies.items():
            if target is m.Study:
                known[slug, slug] = study.pk
                continue
            to_study = "framework__studies" if target is m.Dimension else PART_OF[target].to_study
            stored = target.objects.filter(**{to_study: study}).values_list("pk", *lookups.values())
            known |= {(slug, *key): pk for pk, *key in stored.order_by().iterator()}
            if field.null:
                known[slug, None] = None

        def find(row: Any) -> int | None:
            try:
                return known[key_of(row)]
            except KeyError:
                key = listed(quoted(str(one)) for one in dict.fromkeys(key_of(row)))
                raise Refusal(f"{part.path} names {key}, which the package lacks.") from None

        return find

    def _calculated(self, part: Part, rows: list[Any]) -> dict[str, Getter]:
        """Return getters for the fields that a file does not hold just as they are stored."""
        match part.model:
            case m.Conversation:
                return {
                    "match_key": lambda row: m.match_key(row.conversation_id),
                    "turn_count": lambda row: len(row.turns),
                }
            case m.Context:
                return {"match_key": lambda row: m.match_key(row.context_id)}
            case m.Invitation:  # It has expired, and no link has its hash.
                return {
                    "token_hash": lambda row: secrets.token_hex(32),
                    "expires_at": lambda row: timezone.now(),
                }
            case m.Sample:
                return {"draws": self._draws}
            case m.JudgeReply:
                return {"run": self._finished_runs(part, rows)}
            case m.Message | m.ChatReply:
                return {"text": lambda row: LEFT_OUT}
            case m.Questionnaire:
                return {"document": lambda row: questionnaires.parse(row.document)}
            case m.Metric if unknown := {row.kind for row in rows} - {"", *KINDS}:
                raise Refusal(f"This Attune has no metric {listed(unknown)}. Upgrade it.")
        return {}

    def _draws(self, row: Any) -> list[dict[str, Any]]:
        """Turn each draw's `last` from a conversation's position into its primary key."""
        own = self._studies[row.study].conversations
        newest = models.Max("pk", default=0)
        return [
            draw | own.filter(position__lte=draw["last"]).aggregate(last=newest)
            for draw in row.draws
        ]

    def _finished_runs(self, part: Part, rows: list[Any]) -> Getter:
        """Make a finished run for each judge's replies. No worker takes up a finished run."""
        judge_of, replies = self._getters(part)["judge"], defaultdict(list)
        for row in rows:
            replies[judge_of(row)].append(bool(row.failure))
        runs = {
            judge: m.JudgeRun.objects.create(
                judge_id=judge,
                state=m.BaseJob.State.DONE,
                conversations=[],
                requests=len(failed),
                answered=failed.count(False),
                failed=failed.count(True),
            ).pk
            for judge, failed in replies.items()
        }
        return lambda row: runs[judge_of(row)]

    def _link_rounds(self, rows: list[Any]) -> None:
        for row in filter(attrgetter("earlier"), rows):
            study = self._studies[row.study]
            earlier = m.Rater.objects.filter(study=study.previous_round_id, name=row.earlier)
            study.raters.filter(name=row.rater).update(earlier=earlier.first())

    def _write_ratings(self, rows: list[Any], getters: dict[str, Getter]) -> None:
        # By submission: the answers that were given in Attune, and those that came from a file.
        answers: dict[bool, dict[int, rating_writes.Answers]] = {
            is_imported: defaultdict(dict) for is_imported in (False, True)
        }
        submission_of, dimension_of = getters["submission"], getters["dimension"]
        for row in rows:
            own = answers[bool(row.import_number)][submission_of(row)]
            own[dimension_of(row), row.turn] = row.value
        if sum(len(own) for given in answers.values() for own in given.values()) < len(rows):
            raise Refusal(f"{PART_OF[m.Rating].path} has two answers to one question.")
        for study in self._studies.values():
            work = m.Submission.objects.filter(rater__study=study).order_by("pk")
            pks = {(r, c): pk for r, c, pk in work.values_list("rater", "conversation", "pk")}
            for is_imported, given in answers.items():
                new = {key: given[pk] for key, pk in pks.items() if pk in given}
                run = study.imports.get() if is_imported else None
                difference = rating_writes.Difference(new)
                rating_writes.store(
                    study, difference, origin=m.Origin.IMPORT, run=run, submissions=pks
                )
            rating_writes.refresh_pools(study)


def _default(field: "models.Field[Any, Any]", row: Any) -> Any:
    return field.get_default()


def _adapted(get: Getter, adapt: Getter, row: Any) -> Any:
    return None if (value := get(row)) is None else adapt(value)
