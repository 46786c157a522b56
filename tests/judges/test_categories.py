"""A joint judge: categories, `only_if`, the window, and replies that are partly wrong."""

import json
import re
from pathlib import Path

import pytest

from frameworks.judges import creation, runs
from frameworks.models import (
    Conversation,
    Dimension,
    GoldSet,
    Judge,
    JudgeReply,
    JudgeRun,
    Origin,
    Pool,
    Rating,
    Study,
    rating_writes,
)
from frameworks.studies.examples import add_example
from frameworks.studies.frameworks.files import load_framework
from frameworks.studies.setup import create_study
from tests import make
from tests.llm.endpoint import answers, coding, completion, error, first_option
from tests.tabs import Tab

CODING = (Path(__file__).parents[1] / "inputs" / "coding.toml").read_bytes()
BEHAVIOURS = ("question", "advice", "reflection", "praise")
SUPPORTER = ("--dimensions", "depth")  # which brings in `behaviour`, its condition


def turns_of(key, count):
    roles = ("seeker", "supporter")
    return "".join(f"{key},{roles[n % 2]},Words {n + 1} of {key}\n" for n in range(count))


@pytest.fixture
def talk(db, write, endpoint):
    """Make a study of coding.toml with conversations of these lengths. Return a way to judge it."""

    def judge(*more, rater="j", run=make.command):
        named = ("--study=t", "--endpoint=local", "--model=m", f"--rater={rater}")
        return run("judge", *named, "--examples=0", *more)

    def talk(*lengths, framework=CODING):
        load_framework("coding.toml", framework)
        create_study("t", "coding")
        rows = "".join(turns_of(f"c{n}", length) for n, length in enumerate(lengths))
        make.command("import_conversations", write(f"id,role,text\n{rows}"), "--study=t")
        endpoint.behave = coding(first_option)
        return judge

    return talk


def coded():
    """The judge's ratings as a file would hold them, by the dimension's key and the turn."""
    own = Rating.objects.filter(submission__origin="judge").select_related("dimension")
    return {(one.dimension.key, one.turn): one.dimension.answers.in_files(one.value) for one in own}


def in_turn(*replies):
    return lambda request: replies[request.count - 1]


def give_gold(choose):
    study = Study.objects.get(slug="t")
    expert, given = study.raters.create(name="e", kind="expert"), {}
    for conversation in study.conversations.all():
        key = expert.pk, conversation.pk
        for turn in range(0, len(conversation.turns) + 1, 2):
            for one in study.dimensions:
                if keys := choose(conversation.key, one.key, turn):
                    given.setdefault(key, {})[one.pk, turn] = one.answers.value_of(keys)
    rating_writes.write(study, rating_writes.compare(study, given), origin=Origin.IMPORT)
    GoldSet.objects.create(study=study, name="g", is_default=True).members.add(expert)
    study.bump_revision()


def test_each_speaker_is_coded_and_a_question_that_is_not_asked_leaves_nothing(
    talk, endpoint, manager
):
    def choose(question):
        behaviour = "reflection" if question.turn == 2 else "advice"
        fixed = {"depth": 3, "response": "sustain", "topics": ["health", "work"], "warmth": 4}
        return fixed.get(question.key, behaviour)

    judge, endpoint.behave = talk(4), coding(choose)
    assert "5 of 5 requests answered" in judge().said
    assert coded() == {
        **{("response", 1): "sustain", ("response", 3): "sustain"},
        **{("behaviour", 2): "reflection", ("depth", 2): 3, ("behaviour", 4): "advice"},
        **{("topics", 0): "work|health", ("warmth", 0): 4},
    }
    assert '"reflection": Says back what was meant.' in endpoint.requests[1].prompt
    assert JudgeReply.objects.count() == 7
    assert "already rated" in judge().said
    assert make.report("judges", "--study=t")[0]["tokens_in"] == 5 * 100
    page = manager.get(f"/admin/studies/t/judges/{Judge.objects.get().pk}/replies/").text
    assert "<bdi>Reflection</bdi>" in page


def test_the_export_of_replies_gives_the_keys_of_options(talk, endpoint):
    given = {
        "behaviour": "praise",
        "response": "sustain",
        "topics": ["health", "work"],
        "warmth": 4,
    }
    judge, endpoint.behave = talk(2), coding(lambda question: given.get(question.key, 1))
    judge()
    replies = make.records(make.command("export", "--study=t", "--layout=replies").out)
    exported = {one["dimension"]: one["answer"] for one in replies}
    assert exported == given | {"topics": "work|health", "warmth": "4"}


def test_an_unknown_option_is_not_said_to_be_off_a_scale(talk, endpoint):
    judge, endpoint.behave = talk(2), coding(lambda question: "shrug")
    judge("--dimensions=response", run=make.refusal)
    assert "not an allowed answer: 1" in make.report("judges", "--study=t")[0]["note"]
    assert {one.failure for one in JudgeReply.objects.all()} == {"off_scale"}


def test_the_schemas_keep_to_what_strict_mode_and_llama_cpp_support(talk, endpoint):
    def check(schema):
        if "anyOf" in schema:
            assert len(schema) == 1
        elif schema["type"] == "object":
            assert schema.pop("additionalProperties") is False
            assert schema.pop("required") == list(schema["properties"])
        assert schema.keys() <= {"type", "properties", "anyOf", "enum", "items"}
        inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ())]
        for one in [*inner, *filter(None, [schema.get("items")])]:
            check(one)

    talk(2)()
    schemas = [one.body["response_format"]["json_schema"]["schema"] for one in endpoint.requests]
    asked = [["response"], ["behaviour", "depth"], ["topics", "warmth"]]
    assert [one["required"] for one in schemas] == asked
    assert {"type": "null"} in schemas[1]["properties"]["depth"]["properties"]["rating"]["anyOf"]
    for one in schemas:
        check(one)


@pytest.mark.parametrize(
    "topics",
    ['["work", "sport"]', '["work", "none"]', "{}", "null", "[[]]", "[work]", '[], "rating": 1'],
)
def test_one_bad_answer_spares_the_others_and_is_asked_again_alone(talk, endpoint, topics):
    judge, reply = talk(2), f'{{"topics": {{"rating": {topics}}}, "warmth": {{"rating": 4}}}}'
    endpoint.behave = in_turn(completion(reply), answers(topics=[], warmth=1))
    assert "1 question failed" in judge("--whole-only", run=make.refusal)
    assert coded() == {("warmth", 0): 4}
    assert "warmth" in JudgeReply.objects.exclude(failure="").get().raw
    judge("--whole-only")
    assert "How warm" not in endpoint.requests[1].prompt
    assert coded() == {("warmth", 0): 4, ("topics", 0): "none"}


@pytest.mark.parametrize("first", [answers(behaviour="hug", depth=2), error(400)])
def test_a_question_waits_while_its_condition_has_no_answer(talk, endpoint, first):
    judge = talk(2)
    endpoint.behave = in_turn(first, answers(behaviour="advice", depth=None))
    judge(*SUPPORTER, run=make.refusal)
    assert (coded(), JudgeReply.objects.get().dimension.key) == ({}, "behaviour")
    judge(*SUPPORTER)
    assert coded() == {("behaviour", 2): "advice"}
    assert Judge.objects.get().unresolved_failures() == []


def test_a_question_that_is_asked_must_be_answered(talk, endpoint):
    judge = talk(2)
    endpoint.behave = in_turn(answers(behaviour="reflection", depth=None), answers(depth=2))
    judge(*SUPPORTER, run=make.refusal)
    judge(*SUPPORTER)
    assert "only if" not in endpoint.requests[1].prompt
    assert coded() == {("behaviour", 2): "reflection", ("depth", 2): 2}


@pytest.mark.parametrize(
    ("given", "rating", "depth"),
    [
        ("question praise praise advice question question", "question", None),
        ("advice reflection reflection", "reflection", 2.5),
        ("reflection advice advice", "advice", None),
        ("praise question advice advice question", "question", None),
        ("reflection advice", "reflection", 1),
    ],
)
def test_repeats_give_the_commonest_option_and_the_earliest_wins_a_tie(
    talk, endpoint, given, rating, depth
):
    judge, given = talk(2), given.split()
    replies = (answers(behaviour=one, depth=min(n, 3)) for n, one in enumerate(given, 1))
    endpoint.behave = in_turn(*replies)
    judge(*SUPPORTER, "--repeats", len(given))
    assert coded() == {("behaviour", 2): rating} | ({("depth", 2): depth} if depth else {})
    assert "already rated" in judge(*SUPPORTER).said


def test_repeats_of_several_options_go_option_by_option():
    keys = ["a", "b", "c"]
    options = [{"key": key, "label": key} for key in keys]
    kind = Dimension(type="choices", options=options, option_keys=keys).answers

    def combined(*repeats):
        return kind.in_files(kind.of_repeats([kind.value_of(list(one)) for one in repeats]))

    assert (combined("ab", "bc", "ac"), combined("a", "b", "c")) == ("a|b|c", "none")
    assert combined("ab", "bc", "ac", "c") == "a|b|c"
    assert combined("c", "ab", "bc", "ac") == "c"


def test_a_condition_that_only_the_median_meets_is_asked_afterwards(talk, endpoint):
    follower = b'[[dimensions]]\nkey = "why"\nlabel = "Why"\nquestion = "Why?"\ntype = "choice"\n'
    follower += b'options = ["flat", "mixed"]\nonly_if = { warmth = [3] }\n'
    judge = talk(2, framework=CODING + follower)
    endpoint.behave = in_turn(answers(warmth=2), answers(warmth=4), answers(why="mixed"))
    for _ in range(2):
        judge("--dimensions=why", "--repeats=2")
    assert coded() == {("warmth", 0): 3, ("why", 0): "mixed"}


def test_a_turn_comes_with_its_window_and_nothing_later(talk, endpoint):
    judge, seen = talk(8), {}

    def choose(question):
        seen[question.turn] = [one["turn"] for one in question.turns]
        return first_option(question)

    endpoint.behave = coding(choose)
    estimate = runs.plan(
        creation.draft(
            Study.objects.get(), "j", creation.Recipe("local", "m", examples=0, window=3)
        )
    )
    judge("--window=3")
    assert (seen[2], seen[7], seen[0]) == ([1, 2], [4, 5, 6, 7], [*range(1, 9)])
    sent = sum(len(one.prompt) for one in endpoint.requests) / 4
    assert (estimate.requests, estimate.tokens_in) == (9, pytest.approx(sent, rel=0.03))
    assert "(window)" in judge("--window=4", run=make.refusal)
    assert "window from 0" in judge("--window=-1", rater="k", run=make.refusal)


def test_a_window_needs_questions_on_turns(judge):
    assert "for questions on turns" in judge("--window=3", run=make.refusal)


def test_the_cost_of_a_long_transcript_is_linear_with_examples_too(talk):
    judge = talk(1000, 1000, 100, 1000)
    whole = {("warmth", 0): ["3"]}
    give_gold(
        lambda key, name, turn: (
            key in ("c0", "c1")
            and (
                [BEHAVIOURS[turn // 251]]
                if turn and name == "behaviour"
                else whole.get((name, turn))
            )
        )
    )
    Conversation.objects.filter(key__in=["c0", "c1"]).update(
        turns=[{"role": ("seeker", "supporter")[n % 2], "text": "Long. " * 9} for n in range(1000)]
    )
    made = creation.draft(Study.objects.get(), "j", creation.Recipe("local", "m", examples=2))
    short, both = (runs.plan(made, False, limit).tokens_in for limit in (1, 2))
    assert 9.5 < (both - short) / short < 10.5
    shown = made.parts["behaviour:turn"]["examples"]
    assert sorted(re.findall(r'on Behaviour: "(\w+)"', shown)) == sorted(BEHAVIOURS)
    assert shown.count('{"turn"') <= 3 * 4
    assert made.parts["warmth"]["examples"] == ""
    assert judge("--examples=2", "--dry-run").out


def test_examples_find_a_rare_option_and_stop_the_judge_when_their_text_changes(talk, endpoint):
    judge = talk(4, 4, 4, 4)
    rare = {("c2", 4): "praise"}
    give_gold(
        lambda key, name, turn: turn and name == "behaviour" and [rare.get((key, turn), "advice")]
    )
    judge("--examples=1", "--limit=1")
    assert Judge.objects.get().examples == ["c2"]
    assert 'rating of turn 4 alone on Behaviour: "praise"' in endpoint.requests[1].prompt
    example = Conversation.objects.get(key="c2")
    example.turns[3]["text"] = "Redacted"
    example.save()
    assert "text of an example has changed" in judge("--examples=1", run=make.refusal)


def test_a_template_of_ones_own_gets_the_codebooks_example_as_an_excerpt(talk, endpoint, write):
    judge = talk(40, 2)
    give_gold(lambda key, name, turn: turn and name == "behaviour" and ["praise"])
    behaviour = Dimension.objects.get(framework__key="coding", key="behaviour")
    praise = int(behaviour.answers.value_of(["praise"]))
    add_example(Conversation.objects.get(key="c0"), behaviour, 20, praise, "It commends.")
    judge(*SUPPORTER, "--prompt", write("Mine. {conversation} {question} {answer_format}"))
    (prompt,) = (one.prompt for one in endpoint.requests)
    assert prompt.startswith("Mine. <conversation>")
    assert re.findall(r"Words (\d+) of c0", prompt) == ["18", "19", "20"]
    assert 'on Behaviour: "praise". The reason: It commends.' in prompt


def test_a_judge_outlives_a_new_order_of_options_but_not_a_new_option(talk, endpoint):
    judge = talk(2, 2, 2)
    judge("--limit=1")
    load_framework("f.toml", CODING.replace(b'"change", "sustain"', b'"sustain", "change"'))
    judge("--limit=2")
    first, later = (json.dumps(endpoint.requests[at].body) for at in (0, 3))
    assert first == later.replace("of c1", "of c0")
    load_framework("f.toml", CODING.replace(b'"neutral"]', b'"neutral", "both"]'))
    assert "options of Response" in judge(run=make.refusal)
    assert '"both"' in judge("--dry-run", rater="variant").out


def test_a_few_failed_requests_of_many_questions_do_not_stop_a_run(talk, endpoint):
    extra = b"".join(
        b'[[dimensions]]\nkey = "q%d"\nlabel = "Q%d"\nquestion = "?"\nasked_of = "turn"\n' % (n, n)
        + b"scale = { min = 1, max = 3 }\n"
        for n in range(14)
    )
    judge, valid = talk(4, framework=CODING + extra), endpoint.behave
    endpoint.behave = lambda request: error(400) if request.count == 2 else valid(request)
    judge(run=make.refusal)
    run = JudgeRun.objects.get()
    assert (run.state, run.answered, run.failed) == ("done", 4, 1)


def test_a_pool_follows_its_judges_turn_by_turn(talk, endpoint):
    judge, study = talk(6), Study.objects.get()
    pool = Pool.objects.create(rater=study.raters.create(name="p", pooled=True), kind="llm")
    for name, depth, last in (("j", 1, "advice"), ("k", 2, "praise")):
        same = answers(behaviour="reflection", depth=depth)
        endpoint.requests.clear()
        endpoint.behave = in_turn(same, same, answers(behaviour=last))
        judge(*SUPPORTER, rater=name)
    held = Rating.objects.filter(submission__rater=pool.rater).order_by("turn", "dimension__key")
    shown = [(one.turn, one.dimension.answers.in_files(one.value)) for one in held]
    assert shown == [(2, "reflection"), (2, 1.5), (4, "reflection"), (4, 1.5)]


def test_the_form_sets_the_window_and_a_variant_starts_from_it(talk, manager):
    talk(4)
    page = Tab(manager, "/admin/studies/t/judges/new/")
    page.press("Make the judge", name="j", endpoint="local", model="m", window=1)
    made = Judge.objects.get()
    text = manager.get(f"/admin/studies/t/judges/{made.pk}/").text
    assert "a window of 1 earlier turn" in text
    assert "Behaviour and Depth in turn 2" in text
    variant = manager.get(f"/admin/studies/t/judges/new/?like={made.pk}")
    assert variant.context["form"].initial["window"] == 1
