"""Making a study from SENSE-7's workbook: its assistants, participants, chats and answers."""

import json
from collections import Counter
from collections.abc import Iterator

from django.db import connection, transaction
from django.utils import timezone

from frameworks.accounts import roles
from frameworks.exchange.datasets.sense7_workbook import ITEMS, Task, Workbook
from frameworks.exchange.imports.answer_cells import read_answer
from frameworks.exchange.imports.conversations.parsing import Incoming
from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.numbers import number_in
from frameworks.exchange.reading.table import plain
from frameworks.models import (
    Allocation,
    Assistant,
    Chat,
    Framework,
    ImportRun,
    Kind,
    Origin,
    Rater,
    Removal,
    Response,
    Study,
    Submission,
    When,
    match_key,
    rating_writes,
)
from frameworks.models.activity import acting_user
from frameworks.models.conversation import SearchableJSON
from frameworks.models.database import bulk
from frameworks.studies import chat_settings
from frameworks.studies.questionnaires import changes
from frameworks.studies.questionnaires.content import Content
from frameworks.studies.questionnaires.format import RANK_SEPARATOR, parse
from frameworks.studies.setup import create_study
from frameworks.studies.toml_files import Fields
from frameworks.wording import counted, listed

Chats = list[tuple[Task, Chat]]


def load_sense7(file: File, slug: str) -> list[str]:
    """Create a study from the SENSE-7 workbook. Return notes for the user, with a summary last.

    Either everything is stored or nothing is. Most of the work is done before the transaction,
    because on SQLite a transaction blocks raters from saving.
    """
    workbook = Workbook(file, list(Framework.objects.get(key="sense7").dimensions.all()))
    workbook.check()
    workbook.notes += _leave_out_other_words(workbook)
    questions = {
        when: _read_answers(workbook, when) for when in (When.BEFORE_CHAT, When.AFTER_CHAT)
    }
    workbook.check()
    tasks = enumerate(workbook.tasks.values())
    ratings = rating_writes.Difference({(0, at): one.ratings for at, one in tasks if one.ratings})
    ratings.stage()
    with transaction.atomic():
        study = create_study(slug, "sense7", name="SENSE-7")
        if user := acting_user():
            roles.give_to_maker(user, study)
        chat_settings.switch_on(study, with_usual_questions=False)
        plan = _Import(study, workbook)
        if (run := plan.apply()) is None:
            raise file.fault("all its chats were withdrawn.")
        chats = _store_chats(study, workbook)
        answers = sum(_store_answers(study, *one, chats) for one in questions.items())
        rating_count = _store_ratings(study, run, chats, ratings)
        notes = [*workbook.notes, *plan.notes]
        study.description = "\n".join(
            [f"Loaded from {file.name} (SHA-256 {file.checksum}).", *notes]
        )
        study.save(update_fields=["description"])
        study.bump_revision(everything=True)
    counts = {
        "chat": len(chats),
        "participant": study.raters.count(),
        "assistant": study.assistants.count(),
        "rating": rating_count,
        "answer": answers,
    }
    summary = ", ".join(counted(count, noun) for noun, count in counts.items())
    return [*notes, f"Made {study.slug}, with {summary}."]


class _Import(ConversationsPlan):
    """The ordinary import of conversations, which leaves out withdrawn chats."""

    def __init__(self, study: Study, workbook: Workbook) -> None:
        self._workbook = workbook
        super().__init__(study, [workbook.task_sheet.table.file], Options())

    def _read(self, file: File) -> None:
        tasks, table = self._workbook.tasks, self._workbook.task_sheet.table
        # The ordinary import recognises a withdrawn chat by its text. A chat with no messages has
        # no text, so it is recognised here by its id.
        withdrawn = Removal.objects.filter(kind=Removal.Kind.CHAT).values_list("subject", flat=True)
        if gone := {key for key in withdrawn if key in tasks and not tasks[key].turns}:
            self.notes.append(f"Left out, as withdrawn: {listed(sorted(gone), 6)}.")
        self._found = {
            key: Incoming(task.key, table, task.row, turns=task.turns, metadata=task.metadata)
            for key, task in tasks.items()
            if key not in gone
        }

    def _review(self) -> None:
        """Do nothing. `Workbook` writes the notes on the import, in place of the base class."""


def _leave_out_other_words(workbook: Workbook) -> Iterator[str]:
    """Drop each scale question that has an unrecognised word as an answer, and yield a warning."""
    documents = map(changes.shipped, (When.BEFORE_CHAT, When.AFTER_CHAT))
    for item in (one for document in documents for one in Content(document).items.values()):
        tasks = [task for task in workbook.tasks.values() if item.key in task.cells]
        for task in tasks if item.type == "scale" else ():
            cell, column = task.cells[item.key]
            try:
                read_answer(cell, item)
            except BadCell as fault:
                if number_in(cell) is None:
                    header = workbook.task_sheet.table.header[column]
                    yield f"Warning: the column {header} is left out. In row {task.row}, {fault}"
                    for one in tasks:
                        del one.cells[item.key]
                    break


def _read_answers(workbook: Workbook, when: str) -> Fields:
    """Parse each task's answers to the built-in questionnaire for before or after a chat (`when`).

    The answers go into `task.answers`. Return the questionnaire's definition.
    """
    document = changes.shipped(when)
    document["items"] = [one for one in document["items"] if one["key"] in ITEMS.values()]
    tasks = workbook.tasks.values()
    given = [{key: cell for key, (cell, _) in task.cells.items()} for task in tasks]
    items = Content(_with_options(document, given)).items
    for task in tasks:
        for key, (cell, column) in task.cells.items():
            with workbook.task_sheet.at(task.row, column):
                if key in items and (answer := read_answer(cell, items[key])) is not None:
                    task.answers.setdefault(when, {})[key] = answer
    return document


def _with_options(document: Fields, answers: list[Fields]) -> Fields:
    """Add to each choice question the answers that were given but are not among its options."""
    items = []
    for item in document["items"]:
        own = item.get("options", ())
        given = {one[item["key"]]: None for one in answers if own and item["key"] in one}
        options = {plain(text): text for text in (*given, *own) if RANK_SEPARATOR not in text}
        others = [text for key, text in options.items() if key and text not in own]
        items.append(item | {"options": [*own, *others], "translations": {}} if others else item)
    return parse(document | {"items": items})


def _store_chats(study: Study, workbook: Workbook) -> Chats:
    """Make a chat of each conversation that was imported, with its participant and assistant."""
    stored = dict(study.conversations.values_list("match_key", "pk"))
    tasks = [task for key, task in workbook.tasks.items() if key in stored]
    assistants = {
        name: Assistant(study=study, name=name, takes_new=False)
        for name in dict.fromkeys(task.assistant for task in tasks)
    }
    firsts: dict[str, Task] = {}
    for task in tasks:
        firsts.setdefault(task.participant, task)
    raters = {name: Rater(study=study, name=name, kind=Kind.SELF) for name in firsts}
    Assistant.objects.bulk_create(assistants.values())
    Rater.objects.bulk_create(raters.values())
    Allocation.objects.bulk_create(
        Allocation(rater=raters[name], assistant=assistants[one.assistant], number=one.arrival)
        for name, one in firsts.items()
    )
    chats, numbers, now = [], Counter[str](), timezone.now()
    for task in tasks:
        numbers[task.participant] += 1
        chat = Chat(
            rater_id=raters[task.participant].pk,
            assistant_id=assistants[task.assistant].pk,
            conversation_id=stored[match_key(task.key)],
            number=numbers[task.participant],
            key=task.key,
            finished_at=now,
        )
        chats.append((task, chat))
    Chat.objects.bulk_create(chat for _, chat in chats)
    return chats


def _store_answers(study: Study, when: str, document: Fields, chats: Chats) -> int:
    given = [(chat, task.answers[when]) for task, chat in chats if when in task.answers]
    questionnaire = changes.save(study, when, _with_options(document, [own for _, own in given]))
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    bulk.insert(
        Response,
        ("questionnaire", "created_at", "rater", "chat", "answers"),
        (
            (questionnaire.pk, now, chat.rater_id, chat.pk, json.dumps(own, cls=SearchableJSON))
            for chat, own in given
        ),
        many=True,
    )
    return sum(len(own) for _, own in given)


def _store_ratings(
    study: Study, run: ImportRun, chats: Chats, prepared: rating_writes.Difference
) -> int:
    tasks = {(chat.rater_id, chat.conversation_id or 0): task for task, chat in chats}
    difference = rating_writes.Difference({k: t.ratings for k, t in tasks.items() if t.ratings})
    # `prepared` was staged before the transaction, with the ratings of every chat. Reuse it unless
    # a rated chat has since been left out as withdrawn.
    if len(difference.new) == len(prepared.new):
        difference.staged = prepared.staged
    rating_writes.store(study, difference, origin=Origin.IMPORT, run=run)
    Submission.objects.bulk_create(
        (
            Submission(rater_id=rater, conversation_id=pk, origin=Origin.IMPORT, comment=t.comment)
            for (rater, pk), t in tasks.items()
            if t.comment
        ),
        update_conflicts=True,
        unique_fields=["rater", "conversation"],
        update_fields=["comment"],
    )
    rating_writes.finish(study, difference)
    return difference.new_count
