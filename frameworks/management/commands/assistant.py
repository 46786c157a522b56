"""`attune assistant` makes or changes an assistant."""

from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.db import transaction

from frameworks.llm import assistants
from frameworks.management.base import AttuneCommand, text_in
from frameworks.models import Study
from frameworks.studies import chat_settings


class Command(AttuneCommand):
    help = "Make an assistant, which chats or writes replies, or change one that is not yet used."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("name", metavar="NAME", help="what the reports call it")
        add("--study", required=True, metavar="SLUG")
        add("--endpoint", required=True, metavar="NAME", help="a table in endpoints.toml")
        add("--model", required=True)
        prompt = parser.add_mutually_exclusive_group().add_argument
        prompt("--prompt", type=Path, metavar="FILE", help="default: Attune's plain prompt")
        prompt("--empathic", action="store_true", help="use Attune's empathic prompt")
        add("--remembers", action="store_true", default=None, help="give it the earlier chats")
        add("--temperature", type=float, metavar="T", help="default: the endpoint's own")
        add("--max-tokens", type=int, metavar="N", help="room for one reply (default: 2000)")

    @transaction.atomic
    def handle(self, *, name: str, prompt: Path | None, empathic: bool, **options: Any) -> None:
        """Save the assistant. An existing one keeps each setting that is not given."""
        study = Study.objects.named(options["study"])
        stored = study.assistants.filter(name=assistants.clean_name(name)).first()
        usual = assistants.Recipe("", "", assistants.shipped_prompt("plain"))
        settings = ("endpoint", "model", "remembers", "temperature", "max_tokens")
        given = {key: options[key] for key in settings if options[key] is not None}
        if prompt or empathic:
            given["prompt"] = text_in(prompt) if prompt else assistants.shipped_prompt("empathic")
        recipe = replace(assistants.Recipe.of(stored) if stored else usual, **given)
        assistant = assistants.save(study, name, recipe, stored)
        self.say(f"Saved the assistant {assistant}. What it is told goes to {assistant.host}.")
        if chat_settings.switch_on_if_meant(study):
            self.say(chat_settings.SWITCHED_ON)
