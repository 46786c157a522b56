"""Loading a package as a new study: all or nothing, and without what this site has erased."""

from django.contrib.auth.models import User
from django.db import DataError, IntegrityError, transaction

from frameworks import progress
from frameworks.accounts import erasure, roles
from frameworks.exchange.package import checking, reading, storing
from frameworks.exchange.package.format import PARTS
from frameworks.exchange.package.reading import Package
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.file import File
from frameworks.models import Removal, Study, match_key
from frameworks.models.database import locks, table_statistics
from frameworks.models.rater import lineage
from frameworks.studies import rater_status
from frameworks.studies.erasing import deleting, records
from frameworks.studies.setup import check_slug
from frameworks.wording import counted, listed, quoted

Named = set[tuple[str, str]]  # pairs of a study's slug in the package, and a name or an id in it


class StudyPlan:
    """What loading a package would do. Making the plan reads the file, and writes nothing."""

    def __init__(self, file: File) -> None:
        self._file = file
        self._package = package = reading.read(file)
        self.slug, self.name = package.study.study, package.study.name
        for row in (*package.rows["conversations"], *package.rows["contexts"]):
            if problem := limits.broken_by(row.turns, row.fields):
                raise file.fault(f"the conversation {quoted(row[1])} {problem}.")
        checking.check(package)
        self._left_out = _leave_out_removed(package)

    @property
    def summary(self) -> str:
        conversations, raters, ratings = (
            counted(sum(row.study == self.slug for row in self._package.rows[f"{noun}s"]), noun)
            for noun in ("conversation", "rater", "rating")
        )
        own = [row for row in self._package.rows["conversations"] if row.study == self.slug]
        if pairs := sum(bool(row.first) for row in own):
            conversations = f"{counted(len(own) - pairs, 'conversation')}, {counted(pairs, 'pair')}"
        rounds = len(self._package.rows["studies"]) - 1
        earlier = f", and {counted(rounds, 'earlier round')}" if rounds else ""
        return f"{conversations}, {raters} and {ratings}{earlier}."

    @property
    def notes(self) -> list[str]:
        package, notes = self._package, list(self._left_out)
        for key, framework in package.frameworks.items():
            if (here := storing.framework_key(*framework)) != key:
                notes.append(
                    f"The key {key} belongs to another framework on this site, which stays as it "
                    f"is. The study gets its own, as {here}."
                )
        if not package.has_texts:
            notes.append("The package has no texts, so its conversations cannot be read or rated.")
        raters, erased, left = package.rows["raters"], _latest(Removal.Kind.IDENTITY), _who_left()
        if any(lineage(row.code) in erased for row in raters if not row.erased_at):
            notes.append("Raters whose identity was erased on this site stay erased.")
        if any(lineage(row.code) in left for row in raters):
            notes.append(
                "Raters who withdrew on this site stay withdrawn. If they asked that their ratings "
                "not be used, the figures can differ from the package's."
            )
        return notes

    def slugs(self, slug: str = "") -> list[str]:
        """Return a slug for each round, ending with the study's own. Refuse one that is taken."""
        slug = slug or self.slug
        earlier = [row.study for row in self._package.rows["studies"][:-1]]
        if slug != self.slug or Study.objects.filter(slug__in=earlier).exists():
            earlier = [f"{slug[:70]}_round_{number}" for number in range(1, len(earlier) + 1)]
        for one in (slug, *earlier):
            check_slug(one, Study.objects.all())
        return [*earlier, slug]

    def apply(self, slug: str = "", user: User | None = None) -> Study:
        progress.report("Storing", 0, 1)
        try:
            with transaction.atomic():
                locks.lock_site()  # An erasure takes this lock too, so none is missed below.
                self._left_out += _leave_out_removed(self._package)
                record = {
                    "file_name": " ".join(self._file.name.split()),
                    "checksum": self._file.checksum,
                    "summary": self.summary,
                    "user": user,
                }
                studies = storing.store(self._package, self.slugs(slug), record)
                for study in studies:
                    if user:
                        roles.give_to_maker(user, study)
                    _repeat_removals(study)
                transaction.on_commit(table_statistics.refresh_statistics, robust=True)
        except (IntegrityError, DataError) as error:
            raise self._file.fault(
                "its rows contradict each other, as when an id is used twice."
            ) from error
        return studies[-1]


def _latest(kind: str) -> dict[str, Removal]:
    """Return each rater's latest removal of this kind, by the `lineage` that their copies share."""
    return {lineage(one.subject): one for one in Removal.objects.filter(kind=kind)}


def _who_left() -> dict[str, Removal]:
    consents = _latest(Removal.Kind.CONSENT).items()
    return {
        code: one for code, one in consents if one.details["withdrawn"] or one.details["forbid_use"]
    }


def _repeat_removals(study: Study) -> None:
    """Withdraw and erase those of a loaded study's raters who were so treated on this site."""
    erased, left = _latest(Removal.Kind.IDENTITY), _who_left()
    for rater in study.raters.all():
        if one := left.get(lineage(rater.uid)):
            with rater_status.even_if_closed(study):
                rater_status.set_consent(rater, **one.details, at=one.at)
        if (one := erased.get(lineage(rater.uid))) and (
            one.details["comments"] or not rater.erased_at
        ):
            chosen = one.details
            erasure.erase_identity(
                rater, None, comments=chosen["comments"], spare=chosen["spared"], only_here=True
            )


def _leave_out_removed(package: Package) -> list[str]:
    """Drop the rows of what was withdrawn or erased here, and return sentences that say so."""
    rows, codes = package.rows, _latest(Removal.Kind.ANSWERS)
    took_back = {(row.study, row.rater) for row in rows["raters"] if lineage(row.code) in codes}
    gone = _erased_ids(package)
    gone |= {(row.study, row.chat_id) for row in rows["chats"] if row[:2] in took_back}
    # A chat that was withdrawn before the export is only an empty record, which reports count.
    gone -= {(row.study, row.chat_id) for row in rows["chats"] if row.withdrawn_at}
    gone |= {
        row[:2]
        for row in rows["conversations"]
        if (row.study, row.first) in gone or (row.study, row.second) in gone
    }
    _leave_out_examples(package, gone)
    if not (took_back or gone):
        return []

    chats = {(row.study, row.chat_id) for row in rows["chats"]}
    for row in rows["conversations"]:
        if row[:2] in gone and row[:2] not in chats and not row.first:
            origin = package.origins.setdefault(row.study, {})
            origin["erased"] = origin.get("erased", 0) + 1
    before = {name: len(own) for name, own in rows.items()}
    for part in PARTS:
        for name in {"conversation_id", "context_id", "chat_id"} & set(part.Row._fields):
            rows[part.name] = [
                r for r in rows[part.name] if (r.study, getattr(r, name)) not in gone
            ]
    rows["answers"] = [row for row in rows["answers"] if (row.study, row.rater) not in took_back]
    nouns = {"conversations": "conversation", "answers": "questionnaire answer"}
    lost = [counted(n, noun) for of, noun in nouns.items() if (n := before[of] - len(rows[of]))]
    if not lost:
        return []
    return [
        f"Left out, because of withdrawals or erasures on this site: {listed(lost)}. "
        "So the figures can differ from the package's."
    ]


def _leave_out_examples(package: Package, gone: Named) -> None:
    """Drop what is `gone` from codebooks, judges' prompts and practice lists, in every round."""
    rows, keys, changed = package.rows, {match_key(key) for _, key in gone}, set()
    keys -= {match_key(row[1]) for row in rows["conversations"] if row[:2] not in gone}
    for row in rows["studies"]:
        row.practice[:] = [key for key in row.practice if key not in keys]
    for row in rows["codebooks"]:
        if (kept := [e for e in row.examples if e["conversation"] not in keys]) != row.examples:
            row.examples[:] = kept
            changed.add((row.study, row.number))
    for judge in rows["judges"]:
        if keys.intersection(judge.examples):
            judge.parts.update(deleting.without_examples(judge.parts, "examples"))
            judge.examples[:] = [deleting.ERASED if k in keys else k for k in judge.examples]
        if (judge.study, judge.codebook) in changed:
            judge.parts.update(deleting.without_examples(judge.parts, "codebook"))


def _erased_ids(package: Package) -> Named:
    """Find what was erased: by its text, or by its id in the study that it came from."""
    erased = records.Erased()
    codes = {row.study: row.code for row in package.rows["studies"]}
    rows = [
        (*row[:2], row.turns) for row in package.rows["conversations"] + package.rows["contexts"]
    ]
    rows += [(row.study, row.chat_id, []) for row in package.rows["chats"]]
    return {
        (slug, key)
        for slug, key, turns in rows
        if erased.was_in(key, codes.get(slug)) or erased.has_words(key, turns)
    }
