"""A package of a study whose questions have options."""

import random

import pytest
from django.contrib.auth.models import User

from frameworks.models import Judge, Study
from frameworks.studies import codebook
from frameworks.studies.setup import create_study
from tests import make
from tests.exchange.package.steps import export, files_in, tables, tables_in, without, zipped

FRAMEWORK = (make.INPUTS / "coding.toml").read_text()
# An option is added at the front, and so is numbered last.
CHANGED = FRAMEWORK.replace('["work", "family", "health"]', '["money", "health", "work", "family"]')


@pytest.fixture
def coded(db, write):
    make.command("load_framework", write(FRAMEWORK, "coding.toml"))
    study, chance = create_study("coded", "coding"), random.Random(1)
    texts = "".join(f"c{n},Trouble {n},Reply {n}\n" for n in range(12))
    make.command("import_conversations", write(f"id,post,reply\n{texts}"), "--study", "coded")
    topics, acts = ["work", "none", "family|health"], ["advice", "praise", "question"]
    rows = "".join(
        f"c{n},,{rater},{chance.choice(topics)},\nc{n},2,{rater},,{chance.choice(acts)}\n"
        for n in range(12)
        for rater in "abc"
    )
    file = write(f"id,turn,rater,topics,behaviour\n{rows}")
    make.command("import_ratings", file, "--study", "coded")
    make.command("set_gold", "--study", "coded", "--raters", "a,b")
    make.command("load_framework", write(CHANGED, "coding.toml"))
    study = Study.objects.get(slug="coded")
    topics = study.framework.dimensions.get(key="topics")
    value, first = topics.answers.value_of(["work"]), study.conversations.get(key="c0")
    study.gold_sets.get().adjudications.create(
        conversation=first, dimension=topics, value=value, user=User.objects.create_user("m")
    )
    example = {"conversation": "c0", "turns": first.turns, "dimension": "topics", "turn": 0}
    codebook.record(study, [example | {"value": int(value), "reason": "It is about a job."}])
    Judge.objects.create(rater=study.raters.get(name="c"), parts={}, window=4, max_tokens=9)
    return study


def layouts(slug):
    found = {
        name: make.records(make.command("export", "--study", slug, "--layout", name, "--gold").out)
        for name in ("wide", "codebook")
    }
    return without(found, "study")


def test_it_holds_keys_and_loads_where_the_options_have_other_numbers(coded, tmp_path):
    package, before = export(tmp_path, "coded"), layouts("coded")
    files = files_in(package)
    assert {row["value"] for row in make.records(files["data/ratings.csv"])} == {
        *("work", "none", "health|family", "advice", "praise", "question")
    }
    assert make.records(files["data/adjudications.csv"])[0]["value"] == "work"
    expected = without(tables("coded"), "study", "adjudicator")
    assert without(tables_in(package), "study", "adjudicator") == expected

    # Another site would number the options in the order of the package's framework.
    coded.framework.key = "earlier"
    coded.framework.save()
    make.command("load_study", package, "--study", "copy")
    assert without(tables("copy"), "study", "adjudicator") == expected
    assert layouts("copy") == before
    assert Judge.objects.get(rater__study__slug="copy").window == 4

    files["data/ratings.csv"] = files["data/ratings.csv"].replace(",praise,", ",3,")
    changed = zipped(tmp_path / "changed.zip", files, with_checksums=True)
    assert "“3” for behaviour" in make.refusal("load_study", changed, "--study", "other")
