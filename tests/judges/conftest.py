from contextlib import closing

import pytest

from frameworks.judges import prompts, replies
from frameworks.judges.asking import JudgeClient
from frameworks.llm import client
from frameworks.models import Dimension, Judge, Rater, Study
from frameworks.studies.frameworks.files import load_framework
from frameworks.studies.setup import create_study
from tests import make
from tests.llm.endpoint import serving
from tests.shared_rows import build_once

ONE_QUESTION = b"""key = "one"
name = "One"
guidance = "Read with care."
scale = { min = 1, max = 5 }
dimensions = [{ key = "warmth", label = "Warmth", question = "How warm is it?" }]
"""


@pytest.fixture
def endpoint(settings, monkeypatch):
    monkeypatch.setattr(client, "BACKOFF", (0.01, 0.01))
    with serving(settings.ATTUNE_HOME, concurrency=1) as endpoint:
        yield endpoint


@pytest.fixture
def ask(endpoint, frameworks):
    """A function that asks for one rating from 1 to 5, and gives the outcome."""
    rater = Rater(study=create_study("asked", "lend_an_ear"))

    def ask(prompt="How warm is it?"):
        with closing(JudgeClient(Judge(rater=rater, endpoint="local", model="m"))) as own:
            dimension = Dimension(scale_min=1, scale_max=5)
            outcome = own.ask(prompt, prompts.schema(Judge(parts={}), [dimension]))
            return outcome and replies.read(outcome, dimension, is_joint=False)

    return ask


@pytest.fixture
def study(frameworks, write):
    """One question on 22 conversations. Conversation n of the first 18 has the gold n % 5 + 1."""
    build_once("one question", lambda: _make_study(write))
    return Study.objects.get(slug="s")


def _make_study(write):
    load_framework("one.toml", ONE_QUESTION)
    create_study("s", "one")
    texts = "".join(f"c{n},Trouble {n},Reply {n}\n" for n in range(22))
    make.command("import_conversations", write(f"id,post,reply\n{texts}"), "--study", "s")
    rows = "".join(
        f"c{n},{expert},expert,{3 if expert == 'e3' and n % 4 == 0 else n % 5 + 1}\n"
        for n in range(18)
        for expert in ("e1", "e2", "e3")
    )
    make.command("import_ratings", write(f"id,rater,kind,warmth\n{rows}"), "--study", "s")
    make.command("set_gold", "--study", "s", "--raters", "e1,e2,e3")


@pytest.fixture
def judge(study, endpoint):
    def judge(*more, rater="j", run=make.command, slug="s"):
        return run(
            "judge", "--study", slug, "--endpoint", "local", "--model", "m", "--rater", rater, *more
        )

    return judge
