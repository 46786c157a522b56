"""Files in the shapes of real tools' exports and of the field's data sets."""

import json
import shlex

import pytest

from frameworks.studies.setup import create_study
from tests import make

FIELD = make.INPUTS / "field"
pytestmark = pytest.mark.usefixtures("frameworks")
LABELS = " ".join(
    f"--label '{label}={n}'"
    for n, label in enumerate(
        ["Strongly disagree", "Disagree", "Neither agree nor disagree", "Agree", "Strongly agree"],
        1,
    )
)
LANGFUSE = "langfuse_end_user.csv --column traceId=conversation_id --column name=dimension"
EPITOME = ("coded_from_one", "forms_repeated", "repeated_rows")


def arguments(line):
    return [FIELD / word if (FIELD / word[:80]).is_file() else word for word in shlex.split(line)]


def study_for(line):
    study = create_study("s", "epitome" if line.startswith(EPITOME) else "empatheticdialogues")
    source = "repeated_rows_disagree.csv" if "repeated_rows" in line else "setup_conversations.csv"
    make.command("import_conversations", FIELD / source, "--study=s")
    return study


def in_short(study):
    """Write each rater's ratings like `aem4`: conversation `a`, dimension `em`pathy, value 4."""
    found = {}
    for (key, rater, dimension), value in sorted(make.stored(study).items()):
        own = f"{key}{dimension.removeprefix('level_')[:2]}{value:g}"
        found[rater] = f"{found.get(rater, '')} {own}".strip()
    return found


@pytest.mark.parametrize(
    ("line", "figure", "expected"),
    [
        ("id_unrecognised_r1.csv id_unrecognised_r2.csv", "kappa", [1]),
        ("id_unrecognised_long.csv", "n", [3]),
        ("id_as_rater.csv --table groups", "alpha_interval", [0.944]),
        ("sparse_rater_dropped.csv --table groups", "alpha_interval", [0.845]),
        ("score_rows_are_raters.csv", "n", [5, 4, 4]),
        ("qualtrics_item_columns.csv", "n", [4]),
        ("qualtrics_loop.csv", "dimension", ["empathy", "fluency"]),
        ("potato_likert.tsv --column user=rater", "n", [3]),
        ("forms_repeated_questions.csv --scale 0-2", "n", [3, 3]),
        (f"labels_only.csv {LABELS}", "kappa", [0.786]),
        ("prodigy_ignored.jsonl --leave-out answer=ignore", "n", [2]),
        ("rating_lists.json --table groups", "n", [2, 2]),
    ],
)
def test_score(line, figure, expected):
    rows = json.loads(make.command("score", "--scale=1-5", *arguments(line), "--format=json").out)
    assert [row[figure] for row in rows] == pytest.approx(expected, abs=0.001)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("potato_likert.tsv", '--column "user=rater"'),
        ("potato_tsv_html.tsv --column user=rater", "column Warmth: “high” is not a rating"),
        ("labels_only.csv", '--label="Agree=NUMBER"'),
        ("unused_columns.csv", '--column "Coded by=rater"'),
        ("total_row.csv", "line 6: this row is a total"),
        ("spss_header.sav", "an SPSS file. In SPSS, choose File, Save As, and the type CSV"),
    ],
)
def test_score_names_the_cause(name, words):
    assert words in make.refusal("score", *arguments(name), "--scale=1-5")


RATINGS = [  # the command; what it says without the options; the options; what is then stored
    (
        "unused_columns.csv",
        '"Coded by=rater"',
        "--column 'Coded by=rater' --column Q2=ignore --column Q3=ignore",
        {"r1": "aem3 bem4", "r2": "cem5 dem3"},
    ),
    ("two_ticks.csv", "two answers in one cell", "--label 2,4=ignore", {"r1": "aem3 cem5"}),
    ("two_ticks.csv", "--decimal-mark", "--decimal-mark comma", {"r1": "aem3 bem2.4 cem5"}),
    ("coded_from_one.csv", "seems coded 1 to 3", "--shift=-1", {"r1": "aex0 bex2 cex1 dex0"}),
    (
        "rater_case.csv",
        "are alike",
        "--rater-name Coder1=coder1 --rater-name CODER1=coder1",
        {"coder1": "aem3 bem4 cem5"},
    ),
    (LANGFUSE, "--rater NAME", "--rater ana", {"ana": "aem4 bem2 cem3"}),
    (
        "prodigy_ignored.jsonl --column accept=empathy",
        "may not be meant to count",
        "--leave-out answer=ignore",
        {"d-r1": "aem4 bem2 cem3", "d-r2": "aem5 cem3"},
    ),
    ("qualtrics_anonymous.csv", "", "", {"p1": "aem4", "p2": "aem5", "p3": "bem2"}),
    (
        "qualtrics_legacy.csv",
        '"ResponseID=rater"',
        "--column ResponseID=rater",
        {"R_1": "aem4", "R_2": "aem5"},
    ),
    ("qualtrics_loop.csv", "", "", {"p1": "aem4 afl5 bem2 bfl3", "p2": "aem5 afl5 bem1 bfl4"}),
    (
        "qualtrics_item_columns.csv",
        "--dimension KEY",
        "--dimension empathy",
        {"p1": "aem4 bem2 cem3 dem5", "p2": "aem5 bem1 cem3 dem4"},
    ),
    (
        "forms_repeated_questions.csv --rater f",
        "about 3 conversations",
        "--conversations c,a,b",
        {"f 1": "aem1 aex1 bem0 bex2 cem2 cex0", "f 2": "aem1 aex0 bem0 bex2 cem2 cex1"},
    ),
    (
        "long_other_names.csv",
        '"On topic=KEY"',
        "--dimension-name Warmth=empathy --dimension-name 'On topic=relevance' "
        "--dimension-name Overall=ignore",
        {"r1": "aem2 are5 bem4 bre4"},
    ),
    (
        "rating_lists.json --rater w",
        "",
        "",
        {"w 1": "aem4 afl5 bem1 bfl3", "w 2": "aem5 bem2 bfl4", "w 3": "aem4 afl5 bem2 bfl3"},
    ),
    (
        "llm_reasoning_cell.csv --rater m",
        "--closing-number",
        "--closing-number",
        {"m": "aem4 bem1"},
    ),
    *(
        (
            "repeated_rows_disagree.csv --rater e --dimension level_explorations",
            "--repeats",
            f"--repeats {rule}",
            {"e": f"{kept}aa2ex0"},
        )
        for rule, kept in {
            "first": "aa1ex1 ",
            "last": "aa1ex2 ",
            "mean": "aa1ex1.5 ",
            "ignore": "",
        }.items()
    ),
]


@pytest.mark.parametrize(
    ("line", "asks", "answer", "expected"),
    RATINGS,
    ids=[f"{r[0][:20]} {r[2][:16]}" for r in RATINGS],
)
def test_ratings(line, asks, answer, expected):
    study = study_for(line)
    if asks:
        message = make.refusal("import_ratings", *arguments(line), "--study=s")
        assert asks in message
        assert "3=ignore" not in message
        assert make.stored(study) == {}
    make.command("import_ratings", *arguments(f"{line} {answer}"), "--study=s")
    assert in_short(study) == expected


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("unused_columns.csv --column 'Coded by=rater'", '--column "Q3=KEY"'),
        ("rater_case.csv", '--rater-name "Coder1=coder1" --rater-name "CODER1=coder1"'),
        ("prodigy_ignored.jsonl --column accept=empathy", '--leave-out "answer=ignore"'),
        ("coded_from_one.csv --label 3=ignore", "seems coded 1 to 3"),
    ],
)
def test_a_command_stops_where_the_browser_would_ask(line, words):
    study = study_for(line)
    assert words in make.refusal("import_ratings", *arguments(line), "--study=s")
    assert make.stored(study) == {}


def test_ratings_without_ids_find_the_conversations_of_their_texts():
    study = create_study("s", "empatheticdialogues")
    for command in ("import_conversations", "import_ratings"):
        make.command(command, FIELD / "ratings_without_ids.json", "--study=s", "--generate-ids")
    texts = make.texts(study)
    found = {(texts[key][0]["text"], name): v for (key, _, name), v in make.stored(study).items()}
    assert found == {
        ("I miss my old flat.", "empathy"): 4,
        ("I miss my old flat.", "relevance"): 5,
        ("My knee hurts.", "empathy"): 1,
        ("My knee hurts.", "relevance"): 2,
    }
