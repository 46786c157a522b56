"""A doubtful ratings file brings a question, and the options that the question names work."""

import pytest

from frameworks.studies.setup import create_study
from tests import make
from tests.exchange.test_field_files import arguments, in_short, study_for
from tests.exchange.test_nested_ratings import lines, score

pytestmark = pytest.mark.usefixtures("frameworks")
PAIRS = {"a": [5, 4], "b": [1, 2], "c": [4, 5], "d": [2, 1]}  # Their kappa is 0.8.
TURNS = ["I lost my job.", "What happened?", "They shut the shop.", "That is hard."]
GROUPS = "\na,ana,5,ben,4\nb,ben,2,ana,1\nc,ben,5,ana,4\nd,ana,2,ben,1"
RATED = [(key, *one) for key in PAIRS for one in zip(("ana", "ben"), PAIRS[key], strict=True)]
RECORDS = [{"id": key, "rater": who, "role": "student", "empathy": n} for key, who, n in RATED]
AS_RATERS = '--column "place in the list=rater"'


def kappas(file, options=""):
    return [round(row["kappa"], 2) for row in score(file, *arguments(options))]


def with_lists(name="empathy", **others):
    return lines(*({"id": key, name: pair} | others for key, pair in PAIRS.items()))


@pytest.mark.parametrize(
    ("content", "asks", "answer"),
    [
        (with_lists("turn_empathy"), "may be turns and not raters", AS_RATERS),
        (with_lists(chat=TURNS), "may be turns and not raters", AS_RATERS),
        (with_lists(dialog=TURNS[1::2]), "may be turns and not raters", AS_RATERS),
        (
            f"id,primary_coder,primary_score,secondary_coder,secondary_score{GROUPS}",
            '"group of columns=dimension", or =ignore',
            '--column "group of columns=ignore"',
        ),
        (
            "Gespräch;Bewerter;Empathie" + "".join(f"\n{k};{who};{n}" for k, who, n in RATED),
            '--column "Gespräch=conversation_id", or =rater',
            "--column Gespräch=conversation_id --column Bewerter=rater",
        ),
        (
            lines(*({"id": k, "given": [r for r in RECORDS if r["id"] == k]} for k in PAIRS)),
            '--column "given.FIELD=value"',
            "--column given.empathy=value",
        ),
    ],
    ids=["named for turns", "half the turns", "a text each", "groups", "no id", "records"],
)
def test_score_asks_and_the_answer_gives_the_figure(write, content, asks, answer):
    file = write(content)
    assert asks in make.refusal("score", file, "--scale=1-5")
    assert kappas(file, answer) == [0.8]


def test_a_list_that_fits_no_count_of_turns_is_of_raters(write):
    assert kappas(write(with_lists(turns=TURNS * 2))) == [0.8]


def test_a_list_as_long_as_the_stored_supporters_turns_is_asked_about(write):
    study = create_study("s", "empatheticdialogues")
    texts = write(lines(*({"id": key, "turns": TURNS} for key in PAIRS)), "texts.jsonl")
    make.command("import_conversations", texts, "--study=s", "--first-speaker=seeker")
    given = "import_ratings", write(with_lists()), "--study=s", "--rater=w"
    assert "give =ignore and --repeats mean" in make.refusal(*given)
    make.command(*given, "--column=place in the list=ignore", "--repeats=mean")
    make.command(*given, *arguments(AS_RATERS))
    assert in_short(study) == {
        "w": "aem4.5 bem1.5 cem4.5 dem1.5",
        "w 1": "aem5 bem1 cem4 dem2",
        "w 2": "aem4 bem2 cem5 dem1",
    }


def test_repeated_runs_are_averaged_as_advised(write):
    study = study_for("")
    given = "import_ratings", write("id,seed,empathy\na,s1,4\na,s2,5\nb,s1,1\nb,s2,2"), "--study=s"
    advice = '--column "seed=ignore" --repeats mean'
    assert advice in make.refusal(*given)
    make.command(*given, *arguments(advice), "--rater=m")
    assert in_short(study) == {"m": "aem4.5 bem1.5"}


@pytest.mark.parametrize("second", ["rater2,empathy2", "rater.1,empathy.1"])
def test_unnumbered_columns_are_the_first_group(write, second):
    study, file = study_for(""), write(f"id,rater,empathy,{second}{GROUPS}")
    make.command("import_ratings", file, "--study=s")
    assert in_short(study) == {"ana": "aem5 bem1 cem4 dem2", "ben": "aem4 bem2 cem5 dem1"}
    assert kappas(file) == [0.8]


def test_a_text_that_ends_with_another_of_the_studys_dimensions_is_refused(write):
    study_for("")
    file = write('id,rater,empathy\na,j,"It is cold.\nFluency [[5]]"')
    assert "is not a rating" in make.refusal(
        "import_ratings", file, "--study=s", "--closing-number"
    )
