"""The plan of a conversations import: the files, compared with what the study already holds."""

import hashlib
import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from django.db.models import Max

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.conversations import layout, parsing
from frameworks.exchange.imports.conversations.parsing import Incoming
from frameworks.exchange.imports.conversations.turns import SPEAKER_MEANINGS, Speakers
from frameworks.exchange.imports.plan import FileReading, Plan
from frameworks.exchange.imports.undo import overwrite
from frameworks.exchange.options import Options
from frameworks.exchange.problems import Problem
from frameworks.exchange.reading import limits
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import plain, read_table
from frameworks.models import Conversation, ImportRun, Rating, Role, Study, Turn, match_key
from frameworks.models.conversation import SearchableJSON
from frameworks.models.database import bulk
from frameworks.studies import codebook, turning
from frameworks.studies.erasing.records import Erased
from frameworks.studies.replies import reference_in, worked_on
from frameworks.studies.systems import SYSTEM
from frameworks.wording import counted, listed, quoted

_AROUND = 20  # how many characters before a difference are quoted


class ConversationsPlan(Plan):
    what = "conversations"
    _completion = "their text or more metadata"

    def __init__(self, study: Study, files: Sequence[File], options: Options) -> None:
        super().__init__(study, files, options)
        self._found: dict[str, Incoming] = {}  # by the `match_key` of the conversation's id
        self._encoded: dict[str, tuple[int, str, str]] = {}
        self._speakers = Speakers(options)
        if wrong := set(options.speakers.values()) - set(SPEAKER_MEANINGS):
            message = f"--speaker maps to {listed(SPEAKER_MEANINGS)}, not to {listed(wrong)}."
            self.problems.add(Problem(message))
        else:
            self._read_files()
        self.conversations = list(self._found.values())
        self._leave_out_erased()
        self.problems.add(*self._speakers.questions)
        if (options.sample is not None or options.balance) and not self.problems:
            self._draw_sample()
        elif options.seed:
            self.notes.append("The seed is not used, since no sample is drawn.")
        self.notes += self._speakers.notes
        self._review()
        self._compare()

    @property
    def _subject(self) -> str:
        return counted(len(self.conversations), self.what.removesuffix("s"))

    def preview_sample(self) -> dict[str, Any]:
        return {
            "conversations": [
                {
                    "key": one.key,
                    "metadata": [(name, value[:80]) for name, value in one.metadata.items()][:12],
                    "turns": [turn | {"text": turn["text"][:600]} for turn in one.turns[:6]],
                    "more_turns": max(len(one.turns) - 6, 0),
                }
                for one in self.conversations[:3]
                if not self.problems
            ],
        }

    def _recognise(self, reading: FileReading) -> None:
        layout.recognise(reading, self.options)

    def _read(self, file: File) -> None:
        table = read_table(file, self.options, layout.knows)
        self.understood.append(reading := FileReading(table))
        self._recognise(reading)
        self.problems.add(*reading.questions)
        parser = parsing.Parser(table, reading.meanings, self._speakers)
        own = parser.parse(self.study.slug, self.options, self.problems)
        if not own and not self.problems:
            self.problems.add(table.problem(f"it holds no {self.what}."))
        # Used to keep the text of an erased conversation out of error messages.
        keeps_out = Erased().keeps_out
        for one in own:
            first = self._found.setdefault(match_key(one.key), one)
            said = first is not one and _first_difference(
                first.turns, one.turns, "that file", "this one"
            )
            is_erased = said and any(keeps_out(c.key, c.turns, self.study) for c in (first, one))
            if said and not (is_erased or self.options.keep_existing):
                other = f"{first.table.file.name}, {first.table.place(first.line)}"
                message = (
                    f"{quoted(one.key)} has another text in {other}. {said} "
                    "--keep-existing keeps the earlier text."
                )
                self.problems.add(one.problem(message, ("keep_existing", "")))
        self.notes += [
            f"{file.name}: {note}" for note in [*reading.notes, *table.notes, *parser.notes]
        ]

    def _draw_sample(self) -> None:
        """Keep a random sample of the conversations, in the file's order.

        The draw hashes the seed with each id, so it depends on neither the order of the rows nor
        Python's version. If several AI systems reply to the same prompt (a context), their replies
        are drawn together.
        """
        found, options = self.conversations, self.options
        units = {one.context or one.key: one for one in found}
        fields = {plain(name): name for one in found for name in one.metadata}
        field = fields.get(plain(options.balance), "") if options.balance else ""
        if options.sample is None or not 0 < options.sample <= len(units):
            self.problems.add(
                Problem(f"--sample must be from 1 to the {len(units):,} in the file.")
            )
        elif options.balance and not field:
            known = listed(fields.values()) or "none"
            message = f"--balance names {quoted(options.balance)}; the metadata has {known}."
            self.problems.add(Problem(message))
        if self.problems:
            return

        def random_rank(key: str) -> bytes:
            return hashlib.sha256(f"{options.seed}:{match_key(key)}".encode()).digest()

        # Balance the sample by drawing in rounds, one from every group in each round. When a small
        # group runs out, the larger groups fill the rest of the sample.
        counters: dict[str, Iterator[int]] = defaultdict(itertools.count)
        shuffled = sorted(units, key=random_rank)
        rounds = {key: next(counters[units[key].metadata.get(field, "")]) for key in shuffled}
        chosen = set(sorted(rounds, key=rounds.__getitem__)[: options.sample])
        self.conversations = [one for one in found if (one.context or one.key) in chosen]

        noun = "context" if any(one.context for one in found) else "conversation"
        note = f"A sample of {len(chosen):,} from {counted(len(units), noun)}, seed {options.seed}"
        sizes = Counter(one.metadata.get(field, "(empty)") for one in self.conversations)
        balance = listed(f"{group} {size}" for group, size in sorted(sizes.items()))
        self.notes.append(f"{note}, balanced by {field}: {balance}." if field else f"{note}.")

    def _review(self) -> None:
        """Add the notes and questions that are about all the files together."""
        found = self.conversations
        self.notes += [*_notes_on_gaps(found), *_notes_on_systems(found)]
        are_bare = all(one.turns and one.turns[-1]["role"] == Role.SEEKER for one in found)
        if one := are_bare and next((one for one in found if reference_in(one.metadata)), None):
            name = next(name for name, own in one.metadata.items() if reference_in({name: own}))
            table = one.table
            mapped = columns.named_by_user(table, self.options)
            for at in {*table.named(name), *table.named(f"metadata.{name}")} - mapped:
                message = (
                    "these end on the seeker and have a reference, so they may be contexts. To "
                    "generate replies, import them as contexts. To give them to raters as they "
                    "are, read this column as metadata. That is "
                    f"{columns.mapping(table, at, layout.METADATA)}."
                )
                self.problems.add(columns.about_column(table, at, message))

    def _leave_out_erased(self) -> None:
        keeps_out = Erased().keeps_out
        if gone := {c.key for c in self.conversations if keeps_out(c.key, c.turns, self.study)}:
            self.conversations = [one for one in self.conversations if one.key not in gone]
            for reading in self.understood:
                reading.holds_taken_back = True
            count = counted(len(gone), "erased conversation")
            self.notes.append(f"Left out {count}: {listed(sorted(gone), 6)}.")

    def _stored(self, keys: list[str]) -> dict[str, Any]:
        return {one.match_key: one for one in self.study.conversations.filter(match_key__in=keys)}

    def _compare(self) -> None:
        """Classify each conversation in the files as new, unchanged, completed or different.

        "Completed" means that the file only adds text or metadata that the stored one lacks.
        """
        self._begin_comparing()
        self._leave_out_erased()
        # Compare nothing if there are problems. Rows with problems were skipped, so their
        # conversations would wrongly seem to differ from the stored ones.
        given = {} if self.problems else {match_key(one.key): one for one in self.conversations}
        stored = self._stored(list(given))
        self._new = [one for key, one in given.items() if key not in stored]
        self.new = len(self._new)
        self._pairs = [(one, stored[key]) for key, one in given.items() if key in stored]
        for one, old in self._pairs:
            self._earlier_runs.add(old.run_id)
            self._compare_one(one, old)
        self._check_changes()

    def _compare_one(self, one: Incoming, old: Any) -> None:
        other_text = old.turns and one.turns and _first_difference(old.turns, one.turns)
        differing = {
            name: "The study has {}, and the file has {}.".format(*shown)
            for name, was in old.metadata.items()
            if (shown := _other_words(was, one.metadata.get(name, was)))
        }
        # Add the file's new fields after the study's, and keep the study's values.
        metadata = old.metadata | one.metadata | old.metadata
        turns = old.turns or one.turns
        if not self.options.keep_existing:
            metadata |= {name: one.metadata[name] for name in differing}
            turns = one.turns if other_text else turns
        if (turns, metadata) != (old.turns, old.metadata):
            self._changed[old.pk] = {"turns": turns, "metadata": metadata}
            if fault := limits.broken_by(turns, metadata):
                message = f"with what the study holds, {quoted(one.key)} {fault}."
                self.problems.add(one.problem(message))
        if other_text:
            differing = {"text": other_text} | differing
        if differing:
            said = f"The study has another {listed(differing)} for {quoted(one.key)}."
            self._differs(f"{said} {next(iter(differing.values()))}", one.problem)
        elif old.pk in self._changed:
            self.completed += 1
        else:
            self.same += 1

    @property
    def _rewritten(self) -> dict[Any, Incoming]:
        """The stored conversations whose text --replace overwrites, each with its new version."""
        pairs = self._pairs if self.options.replace else []
        return {
            old: one
            for one, old in pairs
            if old.turns and self._changed.get(old.pk, {}).get("turns", old.turns) != old.turns
        }

    def _check_changes(self) -> None:
        """Refuse to change the text of a rated conversation, unless --keep-ratings is given."""
        for old in worked_on(rewritten := self._rewritten):
            rated = self.study.conversations.filter(pk=old.pk).and_their_pairs()
            one, ratings = rewritten[old], Rating.objects.filter(submission__conversation__in=rated)
            if _roles_in(one.turns) != _roles_in(old.turns) and ratings.filter(turn__gt=0).exists():
                message = f"{quoted(one.key)} has ratings of single turns, so its turns must stay."
                self.problems.add(one.problem(message))
            elif not self.options.keep_ratings:
                said, count = _first_difference(old.turns, one.turns), ratings.count()
                message = (
                    f"raters have worked on {quoted(one.key)}, which has {counted(count, 'rating')}"
                    f". {said} Do their ratings hold for the new words? If so, add --keep-ratings. "
                    "If not, give the new text another id, or turn --replace into --keep-existing."
                )
                self.problems.add(one.problem(message, ("keep_ratings", "")))
        for one, old in self._pairs:
            if old.is_pair:
                message = f"{quoted(one.key)} is the id of a pair. Give this one an id of its own."
                self.problems.add(one.problem(message))
        self._check_ids_of_earlier_rounds()

    def _check_ids_of_earlier_rounds(self) -> None:
        """Refuse an id that an earlier round of the study uses for a different conversation.

        Conversations are matched across rounds by id, so an id must always mean the same text.
        """
        for earlier in self.study.rounds[:-1]:
            new = {match_key(one.key): one for one in self._new if one.turns}
            for old in earlier.conversations.with_text().filter(match_key__in=list(new)):
                if _first_difference(old.turns, (one := new[old.match_key]).turns):
                    message = (
                        f"{quoted(one.key)} is another conversation in an earlier round. "
                        "Give this one an id of its own."
                    )
                    self.problems.add(one.problem(message))

    def prepare(self) -> None:
        super().prepare()
        for one in self._new:
            if one.key not in self._encoded:
                turns = json.dumps(one.turns, cls=SearchableJSON)
                self._encoded[one.key] = len(one.turns), turns, json.dumps(one.metadata)

    def _write(self, run: ImportRun) -> None:
        self._compare()
        self.check()
        # Prepare again: if another import was just undone, more of the conversations may now be
        # new.
        self.prepare()
        last = self.study.conversations.aggregate(last=Max("position"))["last"]
        fixed = self.study.pk, run.pk
        bulk.insert(
            Conversation,
            ("study", "run", "key", "match_key", "position", "turn_count", "turns", "metadata"),
            (
                (*fixed, one.key, match_key(one.key), at, *self._encoded[one.key])
                for at, one in enumerate(self._new, 0 if last is None else last + 1)
            ),
            many=True,
        )
        overwrite(run, Conversation, self._changed)
        turning.put_in_order(self.study)
        codebook.mark_examples(self.study)
        self.study.bump_revision(everything=True)


def _notes_on_systems(found: list[Incoming]) -> list[str]:
    replies = [one for one in found if one.context and SYSTEM in one.metadata]
    if not replies:
        return []
    names = listed(dict.fromkeys(one.metadata[SYSTEM] for one in replies))
    contexts = counted(len({one.context for one in replies}), "context")
    return [f"Replies to {contexts}, by {names}. Raters see neither the system nor the id."]


def _notes_on_gaps(found: list[Incoming]) -> list[str]:
    kinds = {
        "No text, so not shown to raters": [one.key for one in found if not one.turns],
        "No supporter's turn to rate": [
            one.key for one in found if one.turns and Role.SUPPORTER not in _roles_in(one.turns)
        ],
        "Not kept where they differ among a conversation's rows": sorted(
            {name for one in found for name in one.varying}
        ),
    }
    return [f"{remark}: {listed(names, 6)}." for remark, names in kinds.items() if names]


def _roles_in(turns: list[Turn]) -> list[str]:
    return [turn["role"] for turn in turns]


def _first_difference(
    old: list[Turn], new: list[Turn], first: str = "the study", second: str = "the file"
) -> str:
    """Describe the first difference between two conversations. Return "" if they are the same."""
    for number, (was, now) in enumerate(itertools.zip_longest(old, new), 1):
        if was is None or now is None:
            side, turn = (first, was) if was else (second, now)
            return f"Only {side} has turn {number}: {quoted(turn['text'])}."
        if was["role"] != now["role"]:
            return f"Turn {number} is the {was['role']}'s in {first}, but not in {second}."
        if shown := _other_words(was["text"], now["text"]):
            return f"In turn {number}, {first} has {shown[0]}, and {second} has {shown[1]}."
    return ""


def _other_words(was: str, now: str) -> list[str]:
    """Quote both texts from just before their first difference. Return [] for the same words."""
    # Ignore differences in spacing and Unicode form, which merely saving a file can cause.
    if was != now:
        was, now = (" ".join(match_key(text).split()) for text in (was, now))
    if was == now:
        return []
    at = next(n for n, (a, b) in enumerate(itertools.zip_longest(was, now)) if a != b)
    start = max(at - _AROUND, 0)
    start = was.find(" ", start, at) + 1 or start if start else 0
    return [quoted("…" * bool(start) + text[start:]) for text in (was, now)]
