"""Which of a JSON document's keys are ids, and which way round its table is."""

import json

import pandas as pd
import pytest

from tests import make
from tests.exchange.conversations.steps import FOUR

pytestmark = pytest.mark.usefixtures("frameworks")

SCORES = pd.DataFrame({"ana": [5, 1, 4, 2], "ben": [4, 2, 5, 1]}, index=list("abcd"))
FILTERED = SCORES.reset_index(names="id").set_axis([1, 3, 5, 7])


def kappas(*arguments):
    done = make.command("score", *arguments, "--scale=1-5", "--format=json")
    return [round(row["kappa"], 2) for row in json.loads(done.out)]


@pytest.mark.parametrize(
    "document",
    [
        {"id": 7, "ratings": [{"id": 1, "rater": "ana", "level_explorations": 2}]},
        {"7": {"id": 1, "rater": "ana", "level_explorations": 2}},
    ],
)
def test_ratings_with_an_outer_and_an_inner_id_are_asked_about(load, write, document):
    load("id,post,reply\n1,Hi,Oh\n7,Hm,Ah")
    command = "import_ratings", write(json.dumps(document)), "--study=t"
    assert "“outer id”, “inner id”" in make.refusal(*command)
    make.command(*command, "--column=outer id=conversation_id")
    assert make.stored(load.study) == {("7", "ana", "level_explorations"): 2}


def test_the_ids_of_exchanges_do_not_split_their_chat(load):
    turns = [{"id": 1, "user": "Low.", "reply": "Why?"}, {"id": 2, "user": "Work.", "reply": "Ah."}]
    answer = "--column 'outer id=conversation_id' --column 'inner id=order'"
    assert load({"id": "c", "turns": turns}, "“outer id”", answer) == {"c": FOUR}


def test_a_key_that_repeats_the_id_needs_no_answer(load):
    assert load({"7": {"id": 7, "post": "Hi", "reply": "Oh"}}) == {"7": "s:Hi|S:Oh"}


def test_posts_with_authors_are_not_one_chat(load):
    posts = [{"author": name, "post": f"I am {name}.", "reply": "Oh"} for name in ("Al", "Bo")]
    found = load({"data": posts}, "", "--generate-ids")
    assert list(found.values()) == ["s:I am Al.|S:Oh", "s:I am Bo.|S:Oh"]


@pytest.mark.parametrize(
    "content",
    [
        SCORES.to_json(orient="index"),
        FILTERED.to_json(),
        FILTERED.to_json(orient="split"),
        FILTERED.drop(columns="id").to_json(orient="split"),
    ],
)
def test_the_layouts_of_pandas_give_one_figure(write, content):
    assert kappas(write(content)) == [0.8]


def test_keys_that_may_be_raters_are_asked_about(write):
    file = write(SCORES.to_json())
    assert "--rows-are-raters" in make.refusal("score", file, "--scale=1-5")
    assert kappas(file, "--rows-are-raters", "--dimension=empathy") == [0.8]


def test_files_are_paired_by_an_index_of_ids(write):
    ana, ben = SCORES.ana.to_frame("empathy"), SCORES.ben.to_frame("empathy")[::-1]
    files = (
        write(ana.to_json(orient="split"), "a.json"),
        write(ben.to_json(orient="split"), "b.json"),
    )
    assert kappas(*files) == kappas(*files, "--by-position") == [0.8]
