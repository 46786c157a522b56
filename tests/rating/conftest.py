import json

import pytest

from frameworks.studies.setup import create_study
from tests import make


@pytest.fixture
def begin(frameworks, write):
    """Make the study `s` with one conversation of these turns, and return a rater's client."""

    def begin(framework, *texts, **settings):
        study = create_study("s", framework, **settings)
        roles = ["user", "assistant"] * len(texts)
        messages = [{"role": r, "content": text} for r, text in zip(roles, texts, strict=False)]
        file = write(json.dumps({"id": "c", "messages": messages}), "c.jsonl")
        make.command("import_conversations", file, "--study", "s")
        return make.rater(study)

    return begin
