"""Importing a file of conversations into an empty study."""

import json
import shlex

import pytest

from frameworks.studies.setup import create_study
from tests import make
from tests.exchange.conversations.steps import (
    in_short,
)


@pytest.fixture
def load(frameworks, write):
    """Check that the import asks `asks`, import with the options `answer`, and return the texts."""
    study = create_study("t", "epitome")

    def load(content, asks="", answer="", command="import_conversations"):
        file = write(content if isinstance(content, str) else json.dumps(content))
        if asks:
            assert asks in make.refusal(command, file, "--study=t")
        load.said = make.command(command, file, "--study=t", *shlex.split(answer)).said
        return {key: in_short(turns) for key, turns in make.texts(study).items()}

    load.study = study
    return load
