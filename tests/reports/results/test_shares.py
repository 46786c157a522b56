"""What Results, pools and the methods make of categories, and of questions with a condition."""

import random
import re

import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests

from frameworks.admin.reports.topics import TOPICS
from frameworks.models import Judge, Rating, Study
from frameworks.reports.labels import titles_listed
from frameworks.reports.output import charts
from frameworks.reports.output.html_report import document
from frameworks.reports.output.methods import methods_text
from frameworks.reports.results import outcomes
from frameworks.reports.results.sources import sources_on
from frameworks.studies.pools import save_pool
from frameworks.studies.setup import create_study, update_study
from tests import make
from tests.reports.studies import analysis_of, only_row, rows
from tests.shared_rows import build_once

pytestmark = pytest.mark.django_db

SIZE, WITH_GOLD = 60, 40
BEHAVIOURS = ["question", "advice", "reflection", "praise"]
FRAMEWORK = (make.INPUTS / "coding.toml").read_text("utf-8")


def turns_in(number):
    return 4 if number % 3 else 8


def simulated():
    """B reflects more than A. The model also takes some of B's other turns for reflections."""
    chance, lines = random.Random(1), []
    for n in range(SIZE):
        whole = {"topics": chance.choice(["work", "work|family", "none"]), "warmth": n % 4 + 1}
        truth = chance.choices(BEHAVIOURS[:3], [4, 3, 1 + 9 * (n % 2)], k=8)
        for rater in ["a", "b", "model"] if n < WITH_GOLD else ["model"]:
            who = f"c{n}", "AB"[n % 2], rater, "llm" if rater == "model" else "expert"
            lines += [(*who, "", key, value) for key, value in whole.items()]
            for turn in range(2, turns_in(n) + 1, 2):
                code = truth[turn - 1] if chance.random() < 0.9 else chance.choice(BEHAVIOURS[:3])
                if rater == "model" and n % 2 and chance.random() < 0.3:
                    code = "reflection"
                lines.append((*who, turn - 1, "response", chance.choice(["change", "sustain"])))
                lines.append((*who, turn, "behaviour", code))
                lines += [(*who, turn, "depth", chance.randint(1, 3))] * (code == "reflection")
    columns = ["id", "system", "rater", "kind", "turn", "dimension", "value"]
    return pd.DataFrame(lines, columns=columns)


CODES = simulated()


@pytest.fixture
def load(write):
    def load(ratings, framework=FRAMEWORK, slug="s", gold=""):
        text = framework.replace('key = "coding"', f'key = "{slug}"')
        make.command("load_framework", write(text, f"{slug}.toml"))
        create_study(slug, slug)
        texts = "id,system,role,text\n" + "".join(
            f"c{n},{'AB'[n % 2]},{('seeker', 'supporter')[turn % 2]},Talk {n}{' on' * (n % 5)}\n"
            for n in range(SIZE)
            for turn in range(turns_in(n))
        )
        make.command("import_conversations", write(texts), "--study", slug)
        if not isinstance(ratings, str):
            ratings = ratings.drop(columns="system").to_csv(index=False)
        make.command("import_ratings", write(ratings), "--study", slug)
        if gold:
            make.command("set_gold", "--study", slug, "--raters", gold)
        return Study.objects.get(slug=slug)

    return load


@pytest.fixture
def coded(load):
    build_once("shares", lambda: load(CODES, gold="a,b"))
    return Study.objects.get()


def card(manager, page="compare-groups", **choices):
    return manager.get(f"/admin/studies/s/report/{page}/", choices).context["cards"][0]


def test_a_share_of_turns_is_the_mean_of_the_conversations_vote_shares(coded):
    votes = CODES.query("dimension == 'behaviour' and rater != 'model'")
    found = rows("estimates", dimension="behaviour", source="gold")
    assert len(found) == 8
    for row in found:
        own = votes[votes.system == row["group"]]
        assert row["mean"] == pytest.approx(
            (own.value == row["option"]).groupby(own.id).mean().mean()
        )
        assert 0 <= row["mean_low"] <= row["mean"] < row["mean_high"] <= 1


def test_every_source_knows_how_many_turns_a_share_is_of(coded):
    analysis = analysis_of("s")
    for outcome in outcomes.chosen(analysis):
        for source in sources_on(analysis, outcome, as_slope=False):
            observed = source.estimates.observed
            if outcome.option and outcome.is_of_turns:
                assert set(observed.turns[pd.notna(observed.ratings)]) == {2, 4}
            else:
                assert observed.turns is None


def test_details_gives_a_difference_of_shares_in_percentage_points(coded, manager):
    page = manager.get("/admin/studies/s/details/", {"open": list(TOPICS)})
    assert re.search(r"\d\u00a0pp", page.text)


def test_each_of_several_options_has_its_own_share(coded):
    given = CODES.query("dimension == 'topics' and rater == 'model' and system == 'A'").value
    found = rows("estimates", dimension="topics", source="judge", group="A")
    assert {row["option"]: row["mean"] for row in found} == pytest.approx(
        {key: given.str.contains(key).mean() for key in ("work", "family", "health")}
    )


def test_holm_covers_the_options_even_of_the_primary_dimension(coded):
    def check(found):
        expected = multipletests([row["p"] for row in found], method="holm")[1]
        assert [row["p_adjusted"] for row in found] == pytest.approx(expected)

    check([row for row in rows("contrasts", source="judge") if row["p"] is not None])
    update_study(coded, primary_dimension="behaviour")
    check(rows("contrasts", source="corrected", dimension="behaviour"))


def test_a_question_that_was_not_asked_is_not_missing_and_is_not_corrected(coded, manager):
    assert "Depth, by turn: A judge cannot be corrected" in " ".join(card(manager).figures.notes)
    depths = CODES.query("dimension == 'depth' and rater == 'model' and system == 'A'")
    alone = only_row("estimates", dimension="depth", source="judge", group="A")
    assert alone["mean"] == pytest.approx(
        depths.value.astype(float).groupby(depths.id).mean().mean()
    )
    assert "Left out" not in alone["note"]
    assert "after the answer “Reflection” on Behaviour" in alone["note"]
    corrected = only_row("estimates", dimension="depth", source="corrected", group="A")
    assert corrected["mean"] is None
    assert "was not asked in some conversations with gold" in corrected["note"]


def test_the_page_leads_with_the_clearest_option_in_per_cent(coded, manager):
    reflection = {"dimension": "behaviour", "option": "reflection", "source": "corrected"}
    a, b = (row["mean"] for row in rows("estimates", **reflection))
    shown = card(manager, dimension="behaviour")
    assert shown.sentences.headline == (
        f"On Behaviour, “Reflection” is {b:.0%} of the supporter's turns for “B” "
        f"and {a:.0%} for “A”."
    )
    [line] = [line for line in shown.figures.lines if line[0].is_lead]
    assert [cell.text for cell in line[1:4]] == [
        f"{b:.0%}",
        f"{a:.0%}",
        f"{100 * (b - a):.0f}\xa0pp*",
    ]
    chosen = card(manager, dimension="behaviour=advice").sentences.headline
    assert re.search(r"“advice” is \d+% .* \d+ percentage points apart \(.+ to .+\)", chosen, re.I)


def test_without_groups_the_page_shows_each_share(load, manager):
    codes = "".join(f"c{n},2,{BEHAVIOURS[n % 4 > 0]}\n" for n in range(8))
    study = load(f"id,turn,behaviour\n{codes}")
    study.conversations.update(metadata={})
    study.bump_revision(everything=True)
    shown = card(manager)
    assert "is 75% of the supporter's turns (" in shown.sentences.headline
    assert [line[1].text for line in shown.figures.lines] == ["25%", "75%", "0%", "0%"]


def test_reordering_the_options_changes_no_figure(coded, load):
    turned = FRAMEWORK.replace('"question",\n  "advice",', '"advice",\n  "question",')
    turned = turned.replace('["work", "family", "health"]', '["health", "work", "family"]')
    load(CODES, turned, "t", gold="a,b")
    first, second = (
        {
            (row["dimension"], row["option"], row["source"], end): row[end]
            for row in make.report("contrasts", "--study", slug)
            for end in ("difference", "difference_low", "p_adjusted")
        }
        for slug in "st"
    )
    assert first == pytest.approx(second)


def test_the_course_follows_each_speakers_own_turns(coded):
    given = CODES.query("dimension == 'response' and rater == 'model'")
    found = rows("course", rater="model", dimension="response", option="change")
    assert {2 * row["seeker_turn"] - 1: row["mean"] for row in found} == pytest.approx(
        (given.value == "change").groupby(given.turn).mean().to_dict()
    )
    assert {row["supporter_turn"] for row in found} == {None}


def test_a_seekers_turn_is_never_the_poor_one(load):
    scale = (
        'key = "coding"\nname = "N"\nscale = { min = 1, max = 5 }\n[[dimensions]]\nkey = "calm"\n'
    )
    scale += 'label = "Calm"\nquestion = "?"\nasked_of = "both"\nspeaker = "both"\n'
    lines = "".join(f"c{n},1,1\nc{n},2,{1 if n < 3 else 4}\nc{n},,{n % 5 + 1}\n" for n in range(9))
    load(f"id,turn,calm\n{lines}", scale)
    assert only_row("poor_turn")["with_poor_turn"] == 3


def test_length_and_metadata_are_related_to_each_option(coded):
    for table in ("length_bias", "differences"):
        found = rows(table, rater="gold", dimension="behaviour")
        assert [row["option"] for row in found] == BEHAVIOURS


def test_metrics_stand_beside_each_share_and_their_correlations_are_for_scales(coded, manager):
    make.command("measure", "--study", "s", "--metrics", "words")
    page = manager.get("/admin/studies/s/report/metrics/").text
    assert "Behaviour: Reflection, by turn" in page
    assert "This is for scales, so it leaves out Topics, Behaviour and Response." in page
    gold = {"dimension": "behaviour", "option": "reflection", "rater": "gold"}
    assert (
        only_row("metric_pairs", **gold)["difference"]
        == only_row("contrasts", **gold)["difference"]
    )


def test_self_ratings_say_that_they_are_for_scales(load, manager):
    load("id,rater,kind,topics\nc0,me,self,work\nc0,you,expert,work\n")
    assert (
        "This is for scales, so it leaves out Topics" in card(manager, "self").sentences.details[0]
    )


@pytest.mark.parametrize("field", ["supporter_words", "three", "eight"])
def test_shares_are_compared_by_a_number_or_among_many_groups(coded, manager, field):
    for n, one in enumerate(coded.conversations.order_by("position")):
        one.metadata |= {"three": f"t{n % 3}", "eight": f"e{n % 8}"}
        one.save()
    coded.bump_revision(everything=True)
    shown = card(manager, field=field, dimension="behaviour")
    words = "for each unit of" if field == "supporter_words" else "the highest and the lowest"
    assert words in shown.sentences.headline
    assert shown.chart.version != "empty"


def test_the_methods_and_the_report_describe_the_questions(coded):
    Judge.objects.create(rater=coded.raters.get(name="model"), model="m", parts={}, window=6)
    analysis = analysis_of("s")
    text = methods_text([analysis])
    for words in (
        "in categories and on scales of 1 to 5 and 1 to 3.",
        "Response (one of 3 options) was asked of the seeker's turns.",
        "Topics (any of 3 options) was asked of conversations.",
        "only after the answer “Reflection” on Behaviour.",
        "the median (in categories, the vote shares) of a panel",
        "alpha was nominal and kappa unweighted",
        "Holm's correction over options and dimensions",
        "with up to 6 turns before it and none after",
    ):
        assert words in text
    assert "Each request asked one question" not in text
    assert "Behaviour: Reflection" in b"".join(document([analysis])).decode()


@pytest.mark.parametrize("name", ["estimates", "contrasts", "course", "length_bias"])
def test_each_chart_has_something_to_draw(coded, name):
    assert charts.version(name, [analysis_of("s")]) != "empty"


def test_a_pool_takes_the_commonest_answer_and_none_on_a_tie(load):
    given = {
        ("c0", 2, "behaviour"): ["question", "question", "reflection"],
        ("c0", 2, "depth"): [None, None, 3],
        ("c0", 4, "behaviour"): ["question", "advice", "reflection"],
        ("c1", 2, "behaviour"): ["reflection", "reflection", "praise"],
        ("c1", 2, "depth"): [1, 2, None],
        ("c0", "", "topics"): ["work|family", "work|health", "family"],
        ("c1", "", "topics"): ["work|family", "work", None],
        ("c2", "", "topics"): ["work", "family", "health"],
    }
    lines = "".join(
        f"{conversation},{turn},{dimension},{rater},{value}\n"
        for (conversation, turn, dimension), values in given.items()
        for rater, value in zip("abc", values, strict=True)
        if value
    )
    study = load(f"id,turn,dimension,rater,value\n{lines}")
    pool = save_pool(study, name="all", members=list(study.raters.all()))
    assert {
        (one.submission.conversation.key, one.dimension.key): one.dimension.answers.in_files(
            one.value
        )
        for one in Rating.objects.filter(submission__rater=pool.rater)
    } == {
        ("c0", "behaviour"): "question",
        ("c1", "behaviour"): "reflection",
        ("c1", "depth"): 1.5,
        ("c0", "topics"): "work|family",
        ("c2", "topics"): "none",
    }


def test_a_study_that_codes_turns_leads_with_them(coded, manager):
    assert card(manager).sentences.headline.startswith("On Behaviour, “Reflection” is")


def test_the_table_of_turns_gives_a_share_in_per_cent_and_a_scale_in_points(coded, manager):
    table = card(manager, "turns").more_table
    first = dict(zip((name for name, _ in table.headings), table.lines[0][1], strict=True))
    share = only_row("course", rater="gold", option="reflection", supporter_turn=1)
    depth = only_row("course", rater="gold", dimension="depth", supporter_turn=1)
    assert first["Behaviour: Reflection"][:2] == (
        f"{share['mean']:.0%}",
        f"{share['mean_low']:.0%} to {share['mean_high']:.0%}",
    )
    assert first["Depth, by turn"].text == f"{depth['mean']:.2f}"


def test_the_methods_never_say_that_codes_were_averaged(load):
    study = load(CODES.query("dimension == 'behaviour'"), gold="a,b")
    assert "Codes of turns were counted by their place" in methods_text([analysis_of(study)])


def test_several_titles_of_turns_read_as_one_list():
    titles = ["Topics", "Behaviour, by turn", "Depth, by turn"]
    assert titles_listed(titles) == "Topics, Behaviour (by turn) and Depth (by turn)"
    assert titles_listed(titles[2:]) == "Depth, by turn"


def test_a_shallow_reflection_is_not_a_poor_turn(coded, manager):
    assert rows("poor_turn") == []
    assert "asked of every turn" in manager.get("/admin/studies/s/report/turns/").text
