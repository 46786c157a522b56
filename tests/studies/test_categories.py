"""Gold, examples, practice, the qualification and flags in a study that codes categories."""

import re
import tomllib
from pathlib import Path

import pytest
from django.contrib.auth.models import User
from django.test import Client
from django.urls import reverse
from django.utils.html import strip_tags

from frameworks.models import Framework, Origin, Phase, Qualification, Status, Study
from frameworks.rating import practice
from frameworks.rating.qualification.scoring import result_of
from frameworks.rating.questions import question_key
from frameworks.reports.agreement.adjudication import AdjudicationQueue
from frameworks.reports.agreement.rater_quality import RaterQuality
from frameworks.studies import discussion, examples, setup
from frameworks.studies.frameworks.changes import save_framework
from frameworks.studies.frameworks.files import load_framework, parse
from tests import make
from tests.reports.adjudicating import address
from tests.reports.studies import analysis_of
from tests.studies import coded
from tests.tabs import Tab

pytestmark = pytest.mark.usefixtures("frameworks")


def dimension(study, key):
    return next(one for one in study.dimensions if one.key == key)


def decide(manager, study, key, *choices):
    """Save gold for each (dimension, turn, answer), and return the page that follows."""
    typed = {f"gold-{dimension(study, d).pk}-{turn}": answer for d, turn, answer in choices}
    return Tab(manager, address(study, key)).press("Save and stay", reason="Read again", **typed)


def decided():
    rows = make.report("adjudications", "--study", "coded")
    return [(row["dimension"], row["value"], row["panel_value"], row["members"]) for row in rows]


def document():
    return tomllib.loads((make.INPUTS / "coding.toml").read_text("utf-8"))


def test_the_manuals_example_loads_and_is_shown(manager):
    manual = (Path(__file__).parents[2] / "docs/studies.md").read_text("utf-8")
    example = re.search(r"```toml\n(key = .helping.*?)```", manual, re.DOTALL)[1]
    load_framework("helping.toml", example.encode())
    words = " ".join(strip_tags(manager.get("/admin/frameworks/helping/").text).split())
    assert "Advice advice Suggests what to do." in words
    assert "Asked only after: Behaviour = Reflection" in words
    assert "each turn of the seeker" in words


def test_a_closed_study_outlives_the_removal_of_an_unrated_option(manager):
    save_framework(*parse(changed := document()))
    study = make.study("closed", "coding")
    setup.update_study(study, state="closed")
    changed["dimensions"][2]["options"] = ["sustain", "neutral", "other"]
    assert save_framework(*parse(changed))[1] == ""
    assert dimension(study, "response").answers.numbers == {"sustain": 0, "neutral": 1}
    assert manager.get("/admin/studies/closed/", follow=True).status_code == 200


def test_an_example_keeps_its_option_when_the_framework_changes():
    save_framework(*parse(changed := document()))
    study = make.study("pilot", "coding")
    topics = dimension(study, "topics")
    examples.add_example(study.conversations.first(), topics, 0, 4, "About health")
    changed["dimensions"][3]["options"] = ["health", "family"]
    assert "would remove work" in save_framework(*parse(changed))[1]
    setup.change_framework(study, Framework.objects.get(key="coding_2"))
    topics = dimension(Study.objects.get(pk=study.pk), "topics")
    assert [topics.answers.in_files(one["value"]) for one in topics.examples] == ["health"]


def test_options_are_adjudicated_on_either_speakers_turns(manager):
    study = coded.study({("b", 0, "behaviour", 2): "praise"})
    assert "not asked" in decide(manager, study, "c0", ("response", 2, "change")).text
    refused = decide(manager, study, "c0", ("topics", 0, ["none", "work"]))
    assert "For Topics, tick either" in refused.text
    assert 'value="work" checked' in refused.text
    choices = (
        ("behaviour", 2, "praise"),
        ("response", 1, "change"),
        ("topics", 0, ["health", "work"]),
    )
    assert "work, health" in decide(manager, study, "c0", *choices).text.partition("History")[2]
    assert [row[:2] for row in decided()] == [
        ("topics", "work|health"),
        ("response", "change"),
        ("behaviour", "praise"),
    ]
    assert decided()[2][2:] == (None, "a: question; b: praise")


def test_a_later_questions_gold_follows_the_earlier_ones(manager):
    study = coded.study({("a", 2, "depth", 2): "1", ("b", 2, "depth", 2): "3"})
    refused = decide(manager, study, "c0", ("depth", 2, "3"))
    assert "Depth is asked only if Behaviour is Reflection" in refused.text
    decide(manager, study, "c0", ("behaviour", 2, "reflection"), ("depth", 2, "3"))
    assert [row[:2] for row in decided()] == [("behaviour", "reflection"), ("depth", 3)]
    decide(manager, study, "c0", ("behaviour", 2, "advice"))
    assert [row[:2] for row in decided()] == [("behaviour", "advice")]
    assert len(AdjudicationQueue(analysis_of("coded")).open) == 1
    decide(manager, study, "c2", ("behaviour", 2, "advice"))
    assert AdjudicationQueue(analysis_of("coded")).open == []


def test_a_tie_is_adjudicated_before_a_wider_disagreement():
    differences = {("b", 3, "behaviour", 2): "praise", ("c", 3, "behaviour", 2): "advice"}
    for turn in (2, 4):
        differences |= {("c", 0, "behaviour", turn): "praise"}
    differences |= {("a", 0, "warmth", 0): "1", ("b", 0, "warmth", 0): "5"}
    study = coded.study(differences, gold="a,b,c")
    waiting = AdjudicationQueue(analysis_of("coded")).open
    assert [study.conversations.get(pk=pk).key for pk in waiting] == ["c3", "c0"]


def test_a_long_transcript_is_adjudicated_a_page_of_open_turns_at_a_time(manager):
    differences = {}
    for turn in range(2, 181, 6):
        differences["b", 0, "behaviour", turn] = "praise"
    differences["c", 0, "behaviour", 176] = "advice"  # the only tie
    study = coded.study(differences, size=1, turns=200, gold="a,b,c")
    field = f"gold-{dimension(study, 'behaviour').pk}"

    def turns(page):
        return [int(turn) for turn in re.findall(rf'name="{field}-(\d+)"', page.text)]

    page = Tab(manager, address(study, "c0"))
    assert turns(page) == [*range(2, 141, 6), 176]
    choices = {f"{field}-{turn}": "question" for turn in turns(page)}
    assert turns(page.press("Save and go on", reason="Asks", **choices)) == [*range(146, 171, 6)]
    assert turns(manager.get(address(study, "c0") + "?turns=all&page=8")) == [*range(176, 201, 2)]


def test_an_example_of_a_seekers_turn_is_shown_by_label_and_as_an_excerpt(manager):
    study = coded.study(size=2, turns=40)
    url = f"/admin/studies/coded/conversations/{study.conversations.first().pk}/example/"
    page = Tab(manager, f"{url}?question=gold-{dimension(study, 'response').pk}-31")
    shown = page.press("Add the example", value="sustain", reason="Stays put").text
    assert "Gold: <bdi>sustain</bdi>" in shown
    assert {int(turn) for turn in re.findall(r"Words (\d+) of", shown)} == set(range(25, 32))
    assert "Turn 25<" in shown
    make.command("next_round", "second", "--from", "coded")
    assert "Gold: <bdi>sustain" in manager.get("/admin/studies/second/settings/codebook/").text


def test_practice_shows_what_the_panel_chose():
    study = coded.study({("c", 0, "behaviour", 2): "praise"}, gold="a,b,c")
    submission = study.raters.first().submissions.get(conversation__key="c0")
    behaviour = dimension(study, "behaviour").answers

    def lesson(answer):
        found = practice.feedback(submission, {"behaviour-2": behaviour.value_of([answer])})
        [only] = dict(found["steps"])[2]  # Depth was not asked.
        return only

    answers = "question", "praise", "advice"
    assert [lesson(one).tone for one in answers] == ["good", "warm", "bad"]
    votes = [(option.label, *rest) for option, *rest in lesson("advice").options]
    assert votes == [("question", 2, False), ("advice", 0, True), ("Praise", 1, False)]


def test_a_newcomer_and_a_member_read_the_panels_answers_by_label():
    study = coded.study({("b", 0, "behaviour", 2): "praise"})
    setup.update_study(study, practice=["c0"])
    newcomer = make.rater(study)
    answers = {f"q-{question_key(*item)}": one.split("|") for item, one in coded.truth(0).items()}
    url = newcomer.get("/rate/coded/").url
    make.send(newcomer, url, **answers | {"q-behaviour-2": "praise"})
    words = " ".join(strip_tags(newcomer.get(url).text).split())
    assert "Behaviour You: Praise no gold question ● Praise ●" in words
    assert "Behaviour You: advice Gold: advice advice ●●" in words
    assert "Depth" not in words

    study.raters.filter(name="a").update(user=(user := User.objects.create_user("a")))
    member = Client()
    member.force_login(user)
    discussion.open_discussion(conversation := study.conversations.get(key="c0"))
    submission = conversation.submissions.get(rater__name="a")
    page = member.get(reverse("discussion", args=["coded", submission.pk])).text
    assert ('<td class="number">Praise</td>' in page, "Depth" in page) == (True, False)


def qualify(study, **settings):
    setup.update_study(study, qualification_size=12, **settings)
    newcomer = study.raters.get(name="c")
    newcomer.submissions.update(phase=Phase.QUALIFICATION, status=Status.SUBMITTED)
    return result_of(newcomer)


def test_the_qualification_scores_a_later_question_only_where_it_was_asked():
    """The newcomer misses six of eight reflections, and gives the other two the right depth."""
    differences = {}
    for number in range(9):
        for key, turn in coded.truth(number):
            if key == "depth":
                differences["c", number, "behaviour", turn] = "advice"
                differences["c", number, "depth", turn] = None
    for number, turn, depth in ((10, 4, "1"), (11, 2, "3")):
        differences |= {(rater, number, "depth", turn): depth for rater in "abc"}
    study = coded.study(differences)
    # 18 of 24 turns agree, and a third would by chance.
    kappa = (18 / 24 - 1 / 3) / (1 - 1 / 3)
    outcome, result = qualify(study, qualification_minimums={"depth": 0.9})
    assert (outcome, result["panel_kappa"]) == (Qualification.PASSED, pytest.approx(1))
    assert result["kappa"] == pytest.approx((kappa + 4) / 5)
    outcome, result = qualify(study, qualification_minimums={"behaviour": 0.7})
    assert outcome == Qualification.FAILED
    assert result["note"].startswith("Behaviour: kappa 0.6")


def flags_of(study, name):
    rater = study.raters.get(name=name)
    return [one.seen for one in RaterQuality(analysis_of("coded"), [rater]).flags(rater)]


@pytest.mark.parametrize(("alike", "is_flagged"), [("c", True), ("abc", False)])
def test_one_option_throughout_is_flagged_only_if_others_vary(alike, is_flagged):
    same = {(r, n, "response", t): "change" for r in alike for n in range(20) for t in (1, 3)}
    flags = flags_of(coded.study(same, size=20), "c")
    assert ["the same answer on Response 100%" in one for one in flags] == [True] * is_flagged


def test_speed_counts_the_questions_that_were_asked():
    """12 turns have 48 words, which take 4.8 s. 12 codes, 2 depths and 2 more questions take 8."""
    study = coded.study({}, turns=12)
    study.raters.get(name="c").submissions.update(origin=Origin.BROWSER, seconds=5)
    [flag] = flags_of(study, "c")
    assert flag.endswith("typically 5 s, where that needs 13 s.")


def test_drift_on_categories_is_not_given_in_points():
    late = {
        ("c", n, "response", t): "change"
        if coded.truth(n)["response", t] != "change"
        else "neutral"
        for n in range(12, 24)
        for t in (1, 3)
    }
    study = coded.study(late, size=24)
    own = study.raters.get(name="c").submissions
    own.update(origin=Origin.BROWSER)
    [flag] = flags_of(study, "c")
    assert re.match(r"Their distance from gold went from 0% to 2\d% of the largest possible", flag)
