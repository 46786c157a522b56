"""`attune load_questionnaire` adds a questionnaire to a study, or changes one."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.db import transaction

from frameworks.exchange.reading.file import File
from frameworks.management.base import AttuneCommand
from frameworks.models import Study, When
from frameworks.studies import chat_settings
from frameworks.studies.questionnaires import changes
from frameworks.studies.questionnaires.format import parse
from frameworks.studies.toml_files import parsed_file
from frameworks.wording import counted


class Command(AttuneCommand):
    help = "Add a questionnaire from a TOML file, in place of any with the same key."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, metavar="FILE")
        parser.add_argument("--study", required=True, metavar="SLUG")
        parser.add_argument("--when", required=True, choices=When.values)

    @transaction.atomic
    def handle(self, *, file: Path, when: str, **options: Any) -> None:
        study = Study.objects.named(options["study"])
        document = parsed_file(file.name, File.at(file).content, parse)
        if is_switched_on := when != When.INTAKE and not study.has_chats:
            chat_settings.switch_on(study, with_usual_questions=False)
        saved = changes.save(study, when, document)
        self.say(f"Loaded {saved}, with {counted(len(document['items']), 'question')}.")
        if is_switched_on:
            self.say(chat_settings.SWITCHED_ON)
