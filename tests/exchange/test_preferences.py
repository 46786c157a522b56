"""Importing and exporting preferences."""

import random

import pytest

from frameworks.admin.conversations.samples import conversations_file
from frameworks.exchange.imports.blank_files import ratings_template
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile
from frameworks.exchange.reading.file import File
from frameworks.models import Judge, JudgeReply, JudgeRun, Rating, Submission
from frameworks.studies.examples import add_example
from frameworks.studies.next_round import start_next_round
from tests import make, pairs
from tests.admin.test_importing import press, upload
from tests.exchange.package import steps
from tests.exchange.resources import steps as resources

pytestmark = pytest.mark.django_db

LONG = "conversation_id,versus,rater,dimension,value"


def plan(study, text, **options):
    return RatingsPlan(study, [File("ana.csv", text.encode())], Options(**options))


def refusal(study, text, **options):
    with pytest.raises(BadFile) as caught:
        plan(study, text, **options).apply()
    return str(caught.value)


def stored(study):
    fields = "submission__rater__name", "submission__conversation__first__key", "dimension__key"
    own = Rating.objects.filter(submission__rater__study=study)
    second = "submission__conversation__second__key"
    return sorted(own.values_list(*fields, second, "value", "submission__is_swapped"))


def exported(folder, layout, *options):
    path = folder / f"{layout}.csv"
    path.unlink(missing_ok=True)
    make.command("export", "--layout", layout, "--output", path, *options)
    return path.read_text("utf-8-sig")


def rated(slug="ab", seed=0, swap=0.0):
    """A study of three systems with two experts' sides, and a judge's means of two orders."""
    study, rng, swaps = (
        pairs.unpaired(slug, ("alder", "birch", "cedar"), 6),
        *map(random.Random, (seed, seed + 1)),
    )
    lines = [f"{LONG},kind,left,score"]
    for n in range(6):
        for two in ("alder", "birch"), ("cedar", "alder"), ("birch", "cedar"):
            for rater, kind in ("ana", "expert"), ("ben", "expert"), ("gpt", "llm"):
                a, b = (f"c{n}-{system}" for system in two)
                score = rng.choice([0, 0.25, 0.5, 0.75, 1] if kind == "llm" else [0, 0.5, 1])
                left = "" if kind == "llm" else rng.choice([a, b])
                if swaps.random() < swap:
                    a, b, score = b, a, 1 - score
                word = {0: "worse", 1: "better"}.get(score, "tie")
                lines.append(f"{a},{b},{rater},empathy,{word},{kind},{left},{score}")
    plan(study, "\n".join(lines)).apply()
    study.gold_sets.create(name="panel", is_default=True).members.set(
        study.raters.filter(kind="expert")
    )
    return study


@pytest.mark.parametrize(
    ("text", "is_swapped"),
    [
        (f"{LONG}\nc0-birch,c0-alder,ana,empathy,Better", None),
        (f"{LONG},left\nc0-alder,c0-birch,ana,empathy,left,c0-birch", True),
        ("conversation_id,versus,empathy\nc0-alder,c0-birch,worse", None),
        ("a,b,winner\nc0-birch,c0-alder,A", None),
        ("ID A;ID B;Empathy\nc0-alder;c0-birch;b", None),
        ("left,right,choice\nc0-birch,c0-alder,left", True),
        ("left_id,right_id,choice\nc0-alder,c0-birch,right", False),
        ("id1,id2,winner\nc0-alder,c0-birch,c0-birch", None),
        ("id_a,id_b,model_a,model_b,winner\nc0-alder,c0-birch,alder,birch,Birch", None),
        ("question_id,model_a,model_b,winner,judge\nc0,birch,alder,model_a,ana", None),
        ("context_id,system,versus,value\nc0,birch,alder,better", None),
        ("chosen,rejected\nc0-birch,c0-alder", None),
        ("winner,loser\nc0-birch,c0-alder", None),
        ("winner,loser,tie\nc0-birch,c0-alder,FALSE", None),
        ("a,b,winner,tie\nc0-alder,c0-birch,B,no", None),
        ("a,b,chosen\nc0-alder,c0-birch,c0-birch", None),
        ("Input.id_a,Input.id_b,Answer.empathy\nc0-alder,c0-birch,B", None),
        ("id,model_a,model_b,winner_model_a,winner_model_b,winner_tie\nc0,alder,birch,0,1,0", None),
        ('[{"a": "c0-alder", "b": "c0-birch", "preferred": "B"}]', None),
    ],
)
def test_each_usual_file_says_that_birch_won(text, is_swapped):
    study = pairs.unpaired(contexts=2)
    plan(study, text, dimension="empathy").apply()
    assert stored(study) == [("ana", "c0-alder", "empathy", "c0-birch", 0, is_swapped)]
    assert study.items.with_text().count() == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{LONG}\nc0-alder,c0-alder,ana,empathy,tie", "with itself"),
        (f"{LONG}\nc0-alder,c0-birch,ana,overall,tie (bothbad)", "rules out ties"),
        (f"{LONG}\nc0-alder,,ana,empathy,tie", "compared with is missing"),
        (f"{LONG}\nc0-alder,c0-oak,ana,empathy,tie", "no conversation “c0-oak”"),
        (f"{LONG}\nc0-alder,c0-birch,ana,empathy,1", '--label="1=better"'),
        (f"{LONG}\nc0-alder,c0-birch,ana,empathy,left", "does not say which"),
        (f"{LONG},left\nc0-alder,c0-birch,ana,empathy,A,c0-birch", "does not say which"),
        (f"{LONG},left\nc0-alder,c0-birch,ana,empathy,tie,c1-birch", "neither of the two"),
        (f"{LONG},kind,score\nc0-alder,c0-birch,ana,empathy,worse,llm,1", "does not fit"),
        ("conversation_id,empathy\nc0-alder,better", "conversation_id and versus"),
        ("a,b,empathy\nc0-alder,c0-birch,A\nc0-birch,c0-alder,A", "disagree"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, cause):
    study = pairs.unpaired(contexts=2)
    assert cause in refusal(study, text)
    assert not study.items.exists()


@pytest.mark.parametrize(
    "text",
    [
        "winner,loser,tie\nc0-birch,c0-alder,TRUE",
        "chosen,rejected,is_tie\nc0-birch,c0-alder,1.0",
        "a,b,winner,draw\nc0-birch,c0-alder,,yes",
        "a,b,winner_a,winner_b,winner_tie\nc0-birch,c0-alder,0,0,1",
    ],
)
def test_a_ticked_column_of_ties_is_a_tie(text):
    study = pairs.unpaired(contexts=1)
    plan(study, text, dimension="empathy").apply()
    assert stored(study) == [("ana", "c0-alder", "empathy", "c0-birch", 1, None)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b,loser\nc0-alder,c0-birch,c0-alder", "names the worse one"),
        ("a,b,empathy_loser\nc0-alder,c0-birch,A", "names the worse one"),
        ("a,b,ben,shown_first\nc0-alder,c0-birch,better,A", "or a side"),
        ("a,b,swapped,winner\nc0-alder,c0-birch,TRUE,A", "as they were shown"),
        ("a,b,model_left,model_right,winner\nc0-alder,c0-birch,birch,alder,A", "they were shown"),
        ("a,b,winner,same\nc0-alder,c0-birch,A,yes", "“same and A” does not say"),
        ("a,b,a_wins,b_wins\nc0-alder,c0-birch,0,0", "none ticked"),
        ("a,b,a_wins,b_wins\nc0-alder,c0-birch,1,1", "does not say which"),
    ],
)
def test_an_answer_that_may_not_name_the_winner_is_refused(text, cause):
    assert cause in refusal(pairs.unpaired(contexts=1), text, dimension="empathy")


def test_an_example_from_an_earlier_round_says_which_is_better(tmp_path):
    study = pairs.unpaired(contexts=1)
    study.conversations.filter(key="c0-alder").update(key="z", match_key="z")
    make.command("pair", "--study=ab")
    study.refresh_from_db()
    add_example(study.items.get(), study.dimensions[0], 0, 2, "Warmer")
    start_next_round(study, "later", fresh=0)
    rows = make.records(exported(tmp_path, "codebook", "--study=later"))
    [row] = [row for row in rows if row["entry"] == "example"]
    assert (row["name"], row["versus"], row["gold"]) == ("z", "c0-birch", "better")


def test_numbers_are_read_by_their_labels_and_both_orders_are_one_rating():
    study = pairs.unpaired(contexts=2)
    text = "left,right,empathy\nc0-alder,c0-birch,2\nc0-birch,c0-alder,1"
    plan(study, text, labels={"1": "better", "2": "worse"}).apply()
    assert stored(study) == [("ana", "c0-alder", "empathy", "c0-birch", 0, None)]


def test_a_system_called_a_is_not_taken_for_the_place():
    study, text = pairs.unpaired(systems="AB"), "context_id,model_a,model_b,empathy\nc0,B,A,A"
    assert "a place or a name" in refusal(study, text)
    plan(study, text, labels={"A": "name:A"}).apply()
    assert stored(study) == [("ana", "c0-A", "empathy", "c0-B", 2, None)]


def test_preferences_are_refused_where_conversations_are_rated_singly(frameworks, tmp_path):
    (path := tmp_path / "p.csv").write_text(f"{LONG}\na,b,ana,advice_giving,2\n")
    assert "one conversation at a time" in refusal(make.study(), path.read_text())
    for how in ("--scale", "1-5"), ("--type", "choice"), ("--type", "preference"):
        assert "does not take preferences" in make.refusal("score", path, *how)


def test_a_preview_counts_pairs_and_undo_keeps_those_that_others_rated():
    study = pairs.unpaired(contexts=3)
    made = plan(study, "a,b,empathy\nc0-birch,c0-alder,A\nc1-birch,c1-alder,B")
    assert "It makes 2 new pairs." in made.notes
    assert not study.items.exists()
    run = made.apply()
    pairs.prefer(study, "ben", lambda pair: 2 if pair.first.key == "c1-alder" else None)
    undo(run)
    assert [pair.key for pair in study.items] == ["c1-alder vs c1-birch"]
    assert {row[0] for row in stored(study)} == {"ben"}


def test_undo_restores_a_replaced_answer_and_its_side():
    study = pairs.study(contexts=1)
    plan(study, "left,right,empathy\nc0-birch,c0-alder,A").apply()
    before = stored(study)
    run = plan(study, "left,right,empathy\nc0-alder,c0-birch,A", replace=True).apply()
    assert stored(study)[0][-2:] == (2, False)
    undo(run)
    assert stored(study) == before


def test_a_pair_that_was_made_after_the_preview_is_not_made_again():
    study = pairs.unpaired(contexts=1)
    waiting = plan(study, "a,b,empathy\nc0-birch,c0-alder,A")
    plan(study, "a,b,empathy\nc0-alder,c0-birch,A", rater="ben").apply()
    waiting.apply()
    assert [row[-2] for row in stored(study)] == [0, 2]
    assert study.items.count() == 1


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_swapping_the_two_of_any_rows_changes_no_value_and_no_figure(seed):
    assert stored(rated("ab", seed)) == stored(rated("ba", seed, swap=0.5))
    one, other = (steps.without(steps.tables(slug), "study") for slug in ("ab", "ba"))
    assert one == other != {}


@pytest.mark.parametrize("layout", ["long", "wide"])
def test_a_combined_export_imports_to_the_same_values_in_each_kind(frameworks, layout, tmp_path):
    study, ordinary = rated(), make.study()
    key = ordinary.conversations.first().key
    plan(ordinary, f"conversation_id,advice_giving\n{key},2").apply()
    pairs.prefer(study, "judge", lambda pair: 0.5, kind="llm")  # also where ties are ruled out
    text = exported(tmp_path, layout, "--study=ab", "--study=pilot", "--gold")
    copy = pairs.unpaired("copy", ("alder", "birch", "cedar"), 6)
    plan(copy, text, from_study="ab").apply()
    assert stored(copy) == stored(study)
    again = plan(ordinary, text)
    again.check()
    assert again.same > 0 == again.new + again.different
    assert "versus" not in exported(tmp_path, layout, "--study=pilot")


def test_the_other_layouts_name_both_conversations(tmp_path):
    study = pairs.study(contexts=1)
    plan(study, "left,right,empathy,comment\nc0-birch,c0-alder,B,Warm", kind="expert").apply()
    plan(study, "a,b,empathy\nc0-birch,c0-alder,tie", replace=True).apply()

    def rows(layout):
        return make.records(exported(tmp_path, layout, "--study=ab"))

    named = {"conversation_id": "c0-alder", "versus": "c0-birch", "versus_system": "birch"}
    for layout, more in {
        "long": {"value": "tie", "score": "0.5", "left": "c0-birch"},
        "history": {"old_value": "better", "new_value": "tie"},
        "comments": {"comment": "Warm", "left": "c0-birch"},
        "analysis": {"ana.empathy": "0.5", "topic": "t0"},
    }.items():
        [row] = rows(layout)
        assert row == row | named | more, layout
    assert {row["conversation_id"] for row in rows("conversations")} == {"c0-alder", "c0-birch"}
    questions = [row for row in rows("codebook") if row["entry"] == "dimension"]
    assert [(q["allows_ties"].lower(), q["scale_max"]) for q in questions] == [
        ("true", ""),
        ("false", ""),
    ]


@pytest.mark.slow
@pytest.mark.parametrize("options", [(), ("--pseudonyms", "--without-texts")])
def test_a_package_carries_pairs_sides_and_exact_values(tmp_path, options):
    study = rated()
    example = {"conversation": "c0-alder vs c0-birch", "dimension": "empathy", "turn": 0}
    turns = study.conversations.get(key="c0-alder").turns
    example |= {"value": 2, "reason": "", "turns": turns, "versus_turns": turns}
    study.codebooks.update(examples=[example])
    before, path = steps.tables("ab"), steps.export(tmp_path, "ab", *options)
    make.command("load_study", path, "--study", "copy")
    copy = type(study).objects.get(slug="copy")
    assert steps.figures(steps.tables("copy")) == steps.figures(before)
    assert {row[1:] for row in stored(copy)} == {row[1:] for row in stored(study)}
    assert Submission.objects.filter(rater__study=copy, is_swapped=True).exists()
    assert not copy.dimensions[1].allows_ties
    assert ("Trouble" in "".join(steps.files_in(path).values())) == (not options)


def test_adjudicated_gold_imports_in_either_order(admin_client):
    study = rated()
    header = "gold_set,conversation_id,versus,dimension,value,reason\n"
    text = f"{header}panel,c0-birch,c0-alder,empathy,better,Warmer\n"
    resources.import_file(admin_client, "adjudications", text, study="ab")
    assert study.gold_sets.get().adjudications.get().value == 0
    written = resources.export(admin_client, "adjudications", study="ab").decode("utf-8-sig")
    assert "panel,c0-alder,c0-birch,empathy,worse,Warmer" in written
    page = resources.preview(admin_client, "adjudications", text.replace("c0-a", "c1-a"), "ab")
    assert "has no pair" in resources.problems(page)


def test_a_blank_file_and_a_sample_name_both_conversations():
    study = pairs.study(contexts=2)
    header, rows = ratings_template(study)
    assert (header[:2], rows[0][:2]) == (["conversation_id", "versus"], ["c0-alder", "c0-birch"])
    make.command("sample", "--study=ab", "--name=check", "--size=2")
    sent = conversations_file(None, study, study.samples.get().pk)
    assert "c1-alder,c1-birch,alder,birch" in b"".join(sent).decode()


def test_the_preview_page_asks_what_a_number_means(manager):
    study = pairs.unpaired(contexts=1)
    page = upload(manager, "ratings", "a,b,empathy\nc0-birch,c0-alder,1", slug="ab", name="ana.csv")
    assert "The first of the two is better" in page.text
    [asked] = [one for one in page.context["form"] if "“1”" in one.label]
    page = press(manager, page, "update", **{asked.name: "better"})
    assert "It makes 1 new pair." in page.text
    assert page.context["found"]["sheets"] == [["c0-birch", "c0-alder", "ana", "better", ""]]
    press(manager, page, "confirm")
    assert stored(study) == [("ana", "c0-alder", "empathy", "c0-birch", 0, None)]


def test_a_judges_replies_say_which_it_read_first(tmp_path):
    study = pairs.study(contexts=1)
    judge = Judge.objects.create(
        parts={}, rater=pairs.prefer(study, "gpt", lambda pair: 1, kind="llm")
    )
    run = JudgeRun.objects.create(judge=judge, state="done", conversations=[], requests=2)
    asked = {"conversation": study.items.get(), "dimension": study.dimensions[0]}
    for is_swapped, value in (False, 2), (True, 0):
        JudgeReply.objects.create(judge=judge, run=run, is_swapped=is_swapped, value=value, **asked)
    rows = make.records(exported(tmp_path, "replies", "--study=ab"))
    assert [(row["versus"], row["left"], row["answer"]) for row in rows] == [
        ("c0-birch", "c0-alder", "better"),
        ("c0-birch", "c0-birch", "worse"),
    ]
