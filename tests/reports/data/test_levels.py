"""Ratings of turns and of whole conversations are reported apart."""

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score

from frameworks.models import Quote, Rating, Study
from frameworks.reports.data import snapshot
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.snapshot import checksum
from frameworks.reports.tables import TABLES
from tests import make
from tests.reports.by_turn import TURNS, rate, sense7_study
from tests.reports.studies import every_table
from tests.shared_rows import build_once

URL = "/admin/studies/sense/"


@pytest.fixture
def given():
    """The model matches the panel on whole conversations, and answers turns backwards."""
    generator = np.random.default_rng(1)
    truth = generator.integers(1, 6, (14, 3))
    values = {name: (truth + generator.integers(-1, 2, (14, 3))).clip(1, 5) for name in "ab"}
    return values | {"model": np.column_stack([truth[:, 0], 6 - truth[:, 1:]])}


@pytest.fixture
def sense(frameworks, given):
    def build():
        study = sense7_study(14)
        rate(
            study,
            [
                (n, rater, turn, key, value)
                for rater, table in given.items()
                for n, values in enumerate(table)
                for turn, value in zip(TURNS, values, strict=True)
                for key in ("interest", "prosocial_expression")
            ],
        )
        make.command("set_gold", "--study", "sense", "--raters", "a,b")

    build_once("both levels", build)
    return Study.objects.get()


def test_each_level_has_its_own_kappa(sense, given):
    wanted = {"dimension": "interest", "rater_a": "a", "rater_b": "model"}
    found = {r["level"]: r for r in make.report("pairs") if wanted.items() <= r.items()}
    for level, columns in (("conversation", [0]), ("turn", [1, 2])):
        a, b = (given[name][:, columns].ravel() for name in ("a", "model"))
        kappa = cohen_kappa_score(a, b, weights="quadratic", labels=range(1, 6))
        assert (found[level]["n"], found[level]["kappa"]) == (len(a), pytest.approx(kappa))


def test_every_row_of_a_dimension_says_its_level(sense):
    tables = {
        name: rows
        for name, rows in every_table("sense").items()
        if {"dimension", "dimension_a"} & set(TABLES[name].header)
    }
    for name, rows in tables.items():
        assert {row["level"] for row in rows if row.get("goal") != "verdict"} <= {
            "conversation",
            "turn",
        }, name
    assert [(r["level"], r["n"]) for r in tables["correlations"] if r["rater"] == "a"] == [
        ("conversation", 14),
        ("turn", 28),
    ]
    ranked = {r["level"]: r["n"] for r in tables["ranking"] if r["dimension"] == "interest"}
    assert ranked == {"conversation": 14, "turn": 28}


def test_verdicts_pages_and_files_tell_the_levels_apart(sense, manager):
    below = make.report("verdicts")[2]["dimensions_below"]
    assert below == "prosocial_expression:turn; interest:turn"
    page = manager.get(URL)
    assert "Interest, by turn (by" in page.text
    assert [grid.dimensions[0].asked_of for grid in page.context["grids"]] == [
        "conversation",
        "turn",
    ]
    for query, n in (({}, 14), ({"level": "turn"}, 28), ({"dimension": "interest:turn"}, 28)):
        cell = manager.get(URL + "cell/", {"b": "model", "dimension": "interest"} | query)
        assert cell.context["figures"]["n"] == n
    assert "Interest, by turn" in make.command("report", "groups", "--format", "latex").out
    assert "Interest, by turn" in manager.get(URL + "charts/gold.svg").getvalue().decode()
    assert " level " in make.command("report", "gold").out


@pytest.mark.parametrize(("turn", "level", "count"), [("", "conversation", 7), (2, "turn", 8)])
def test_a_level_that_nobody_rated_gets_no_columns(frameworks, turn, level, count):
    study = sense7_study(1)
    rate(study, [(0, "a", turn, "interest", 3)])
    assert [d.asked_of for d in Analysis.of(study, None).dimensions] == [level] * count


def test_the_overview_averages_each_level_by_itself(sense, given, manager):
    [table] = manager.get("/admin/overview/").context["tables"]
    kappas = {label: row[0].value for label, row in table.last_rows.items()}
    a, b = given["a"], given["b"]
    options = {"weights": "quadratic", "labels": range(1, 6)}
    assert kappas == pytest.approx(
        {
            "Mean": cohen_kappa_score(a[:, 0], b[:, 0], **options),
            "Mean, by turn": cohen_kappa_score(a[:, 1:].ravel(), b[:, 1:].ravel(), **options),
        }
    )
    assert table.pair_median == pytest.approx(kappas["Mean"])


def test_splitting_the_levels_leaves_the_checksum_alone(sense):
    analysis = Analysis.of(sense, None)
    unsplit = {(*c, False): own for c, own in snapshot.read_answers(Rating.objects.all()).items()}
    assert analysis.checksum == checksum(
        analysis.snapshot.conversations.digests(unsplit),
        dict(sense.raters.values_list("pk", "name")),
        dict(sense.framework.dimensions.values_list("pk", "key")),
    )


def test_score_keeps_the_levels_apart(write):
    rows = [f"c{n},{r},{turn},{n + 1}" for n in range(4) for r in "ab" for turn in TURNS]
    file = write("\n".join(["id,rater,turn,warmth", *rows]))
    found = make.records(make.command("score", file, "--scale", "1-5", "--format", "csv").out)
    assert [(row["level"], row["n"]) for row in found] == [("conversation", "4"), ("turn", "8")]


def test_the_review_shows_turns_not_applicable_and_whose_quote_it_is(sense, manager):
    rate(sense, [(0, "a", 4, "overall", 2), (0, "b", 4, "relational_continuity", "N/A")])
    rating = Rating.objects.get(dimension__key="overall")
    Quote.objects.create(rating=rating, text="hi", turn=4, start=2, end=4)
    page = manager.get(f"{URL}conversations/{rating.submission.conversation_id}/")
    assert [grid.turn for _, grid in page.context["review"].exchanges] == [2, 4]
    assert "<td>N/A</td>" in page.text
    assert f'😀 <mark title="a: {rating.dimension.label}">hi</mark>' in page.text
