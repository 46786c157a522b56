import json
import random
import re
from itertools import pairwise
from types import SimpleNamespace
from uuid import UUID

import pytest
from django.template.loader import render_to_string
from django.test import Client
from django.urls import reverse

from frameworks.models import CrowdLink, GoldSet, Rater, Rating, Study, Submission
from frameworks.rating import saving
from frameworks.rating.crowd.links import save_link
from frameworks.rating.training import set_training
from frameworks.studies.gold_sets import save_gold
from frameworks.studies.setup import update_study
from tests import make, pairs
from tests.rating.crowd.steps import agree
from tests.rating.steps import rate_assigned

FIRST = "/rate/ab/1/"
TELLING = re.compile(r"alder|birch|\bc\d+-\D|\bbetter\b|\bworse\b|swapped| vs ")
FETCH = {"X-Requested-With": "fetch"}


@pytest.fixture
def study(db):
    made = pairs.study()
    Study.objects.filter(pk=made.pk).update(uid=UUID(int=7))
    made.refresh_from_db()
    return made


def side_of(page, system):
    """Return "a" or "b" from the page's text alone. Alder's replies end in .0, birch's in .1."""
    order = re.findall(r"Reply \d+\.(\d)", page.text.partition('class="sides"')[2])[:2]
    return "ab"[order.index(str(("alder", "birch").index(system)))]


def answer(client, url, empathy, overall, action="submit", **more):
    given = {"q-empathy": empathy, "q-overall": overall}
    return client.post(url, make.form(client, url, "", action) | given | more)


def checked(page):
    return re.findall(r'name="q-\w+" value="(\w+)" checked', page.text)


def with_panel(study):
    """Make gold in which alder wins the even contexts, and birch the odd ones."""
    panel = [pairs.prefer(study, name, lambda p: 2 - p.position % 2 * 2) for name in "xy"]
    save_gold(GoldSet(study=study), panel, name="panel")


def winner(pair):
    return ("alder", "birch")[pair.position % 2]


def test_an_opinion_is_stored_alike_from_either_side_and_nothing_names_a_system(study):
    chance = random.Random(1)
    opinions = {one.pk: chance.choice(["alder", "tie", "birch"]) for one in study.items}
    for name in ("one", "two"):
        client = make.rater(study, name)
        while (url := client.get("/rate/ab/").url) != "/rate/ab/progress/":
            page = client.get(url)
            opinion = opinions[page.context["submission"].conversation_id]
            key = "tie" if opinion == "tie" else side_of(page, opinion)
            answer(client, url, key, side_of(page, "birch"))
            again = client.get(url)
            assert checked(again) == [key, side_of(page, "birch")]
            assert not TELLING.search(page.text + again.text)
        for page in ("progress", "guidelines"):
            assert not TELLING.search(client.get(f"/rate/ab/{page}/").text)

    assert Rating.objects.count() == 48
    for rating in Rating.objects.select_related("submission", "dimension"):
        opinion = opinions[rating.submission.conversation_id]
        wanted = opinion if rating.dimension.key == "empathy" else "birch"
        assert rating.value == {"alder": 2, "tie": 1, "birch": 0}[wanted]
    assert set(Submission.objects.values_list("is_swapped", flat=True)) == {True, False}


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_draft_is_in_the_stored_order_and_comes_back_as_a_side(study, is_swapped):
    client = make.rater(study)
    Submission.objects.update(is_swapped=is_swapped)
    form = make.form(client, FIRST, "", "draft", **{"q-empathy": "a", "seen": "old"})
    fields = client.post(FIRST, form, headers=FETCH).json()
    assert fields["q-empathy"] == "a"
    assert Submission.objects.get().draft["answers"] == {"empathy": 0 if is_swapped else 2}
    page = client.get(FIRST)
    assert (checked(page), side_of(page, "birch") == "a") == (["a"], is_swapped)
    assert json.loads(page.context["answers_json"]) == {"q-empathy": ""}
    assert page.text.count("Trouble") == 1
    assert side_of(page, "birch") == (
        "a" if ".1<" in client.get("/rate/ab/progress/").text else "b"
    )


def test_a_ruled_out_tie_leaves_the_keys_and_stored_words_are_refused(study):
    client = make.rater(study)
    keys = [
        [(b.key, b.shortcut) for b in q.buttons] for q in client.get(FIRST).context["questions"]
    ]
    assert keys == [[("a", "1"), ("tie", "2"), ("b", "3")], [("a", "1"), ("b", "3")]]
    for wrong in ("tie", "better", "2", "a|b"):
        assert answer(client, FIRST, "a", wrong).status_code == 422
    assert not Rating.objects.exists()


def test_the_side_outlasts_a_lapse_and_an_import_that_knows_none(study):
    client = make.rater(study)
    own = Submission.objects.get()
    side = side_of(client.get(FIRST), "alder")
    Submission.objects.update(status="lapsed")
    rate_assigned(client, "ab", lambda pair: "22")
    assert Submission.objects.get(pk=own.pk).is_swapped is own.is_swapped

    Submission.objects.update(is_swapped=None)
    assert checked(client.get(FIRST)) == [side, side]
    answer(client, FIRST, "tie", side)
    assert Submission.objects.get(pk=own.pk).is_swapped is own.is_swapped


def test_an_open_tab_cannot_answer_once_its_sides_have_changed(study):
    client = make.rater(study)
    form = make.form(client, FIRST, **{"q-empathy": "a", "q-overall": "a"})
    own = Submission.objects.get()
    Submission.objects.update(is_swapped=not own.is_swapped)
    assert client.post(FIRST, form).status_code == 403
    read_before = [one.seen(own.is_swapped) for one in study.dimensions]
    with pytest.raises(saving.Outdated):
        saving.save_draft(own, saving.Work({"empathy": 2}, dimensions=read_before))
    assert not Rating.objects.exists()


def test_pairs_take_no_quotes(study, manager):
    update_study(study, quotes="required")
    client = make.rater(study)
    assert 'name="quotes"' not in client.get(FIRST).text
    assert answer(client, FIRST, "a", "b").status_code == 302
    assert 'name="quotes"' not in manager.get("/admin/studies/ab/settings/").text


@pytest.mark.parametrize("raters_each", [None, 1])
def test_pairs_are_counted_and_one_context_seldom_comes_twice_running(db, raters_each):
    study = pairs.study(systems=("alder", "birch", "cedar", "elm"), contexts=3)
    Study.objects.update(uid=UUID(int=7), raters_each=raters_each)
    client = make.rater(study)
    assert raters_each or "There are 18 pairs." in client.get("/rate/ab/guidelines/").text
    done = rate_assigned(client, "ab", lambda pair: "22")
    contexts = [one.conversation.first.metadata["context_id"] for one in done]
    assert len(contexts) == 18
    assert sum(a == b for a, b in pairwise(contexts[:12])) <= 2


@pytest.mark.parametrize("is_swapped", [False, True])
def test_practice_shows_gold_on_the_raters_own_sides(study, is_swapped):
    with_panel(study)
    pair = study.items.first()
    set_training(study, [pair.match_key], 0, 70)
    client = make.rater(study)
    Submission.objects.filter(number=1).update(is_swapped=is_swapped)
    right = side_of(client.get(FIRST), winner(pair))
    page = client.get(answer(client, FIRST, "tie", right).url)
    assert side_of(page, winner(pair)) == right
    golds = re.findall(r'tag (\w+)">Gold: <bdi>(\w+)', page.text)
    assert golds == [("bad", right.upper()), ("good", right.upper())]
    assert not TELLING.search(page.text)


@pytest.mark.parametrize(
    ("pressed", "outcome"), [("abaab", "passed"), ("aaaaa", "undecided"), ("bbbbb", "undecided")]
)
def test_one_answer_throughout_never_qualifies_even_if_gold_was_on_that_side(
    study, pressed, outcome
):
    with_panel(study)
    set_training(study, [], 5, 70)
    client = make.rater(study)
    for number, key in enumerate(pressed, 1):
        own = Submission.objects.get(number=number)
        own.is_swapped = (winner(own.conversation) == "birch") == (key == "a")
        own.save()
        answer(client, f"/rate/ab/{number}/", key, key)
    assert Rater.objects.get(name="newcomer").qualification == outcome


def test_hidden_checks_are_pairs_with_a_side(study):
    with_panel(study)
    update_study(study, gold_percent=50)
    done = rate_assigned(make.rater(study), "ab", lambda pair: "22")
    checks = [one for one in done if one.phase == "check"]
    assert checks
    assert all(one.conversation.is_pair and one.is_swapped is not None for one in checks)


def test_the_panel_discusses_one_order_whatever_each_member_saw(study):
    clients = {name: make.rater(study, name) for name in ("one", "two")}
    save_gold(GoldSet(study=study), list(study.raters.all()), name="panel")
    for client in clients.values():
        rate_assigned(client, "ab", lambda pair: "20")
    pair = study.items.first()
    study.items.update(discussed_at="2026-01-01T00:00Z")
    sides = set()
    for is_swapped, (name, client) in enumerate(clients.items()):
        own = pair.submissions.filter(rater__name=name)
        own.update(is_swapped=is_swapped)
        page = client.get(reverse("discussion", args=["ab", own.get().pk]))
        alder, birch = (side_of(page, system).upper() for system in ("alder", "birch"))
        assert re.findall(r'<td class="number">(\w+)', page.text) == [alder, alder, birch, birch]
        assert not TELLING.search(page.text + client.get(reverse("discussions", args=["ab"])).text)
        sides.add(alder)
    assert len(sides) == 1


def test_examples_name_the_side_of_their_winner_which_is_not_always_a(study):
    golds = set()
    for pair in study.items:
        example = {"turns": pair.first.turns, "versus_turns": pair.second.turns, "value": 2}
        context = {"example": example, "dimension": study.dimensions[0], "is_whole": True}
        page = SimpleNamespace(text=render_to_string("parts/example.html", context))
        [gold] = re.findall(r"Gold: <bdi>(\w+)", page.text)
        assert gold == side_of(page, "alder").upper()
        golds.add(gold)
    assert golds == {"A", "B"}


def test_previews_show_a_pair_and_store_nothing(study, manager):
    for route, name in (("admin:as_rater", "ab"), ("admin:try_framework", "preference")):
        url = reverse(route, args=[name]) + "?page=1"
        page = manager.get(url)
        assert "Pair 1" in page.text
        assert page.text.count('class="side"') == 2
        assert answer(manager, url, "a", "b").url.endswith("page=2")
    assert not Submission.objects.exists()


def test_the_settings_for_raters_count_pairs(study, manager):
    assert "Raters for each pair" in manager.get(reverse("admin:assignment", args=["ab"])).text
    with_panel(study)
    assert "12 pairs have text and gold" in manager.get("/admin/studies/ab/settings/training/").text


def test_a_skipped_pair_keeps_its_comment_and_answers(study):
    client = make.rater(study)
    answer(client, FIRST, "b", "", "skip", skip_reason="It is too upsetting", comment="Later")
    page = client.get(FIRST)
    assert (checked(page), page.context["comment"]) == (["b"], "Later")


def test_a_crowd_worker_rates_pairs_and_gets_the_code(study):
    update_study(study, consent="I am 18 or older.", rater_cap=2)
    save_link(study, cap=3, completion_code="DONE42")
    client = Client()
    agree(CrowdLink.objects.get(), client=client)
    client.post("/rate/ab/guidelines/")
    answer(client, FIRST, "a", "b")
    assert "DONE42" in client.get(answer(client, "/rate/ab/2/", "tie", "a").url).text
    assert Rating.objects.count() == 4


@pytest.mark.parametrize("is_swapped", [False, True])
def test_a_manager_is_told_what_a_means_in_a_comment_and_in_notes(study, manager, is_swapped):
    client = make.rater(study)
    save_gold(GoldSet(study=study), list(study.raters.all()), name="panel")
    Submission.objects.update(is_swapped=is_swapped)
    own = Submission.objects.get()
    answer(client, FIRST, "a", "a", comment="A is warmer.")
    study.items.update(discussed_at="2026-01-01T00:00Z")
    page = manager.get(reverse("admin:discussion", args=["ab", own.conversation_id])).text
    for url, words in (
        (FIRST, "who saw <bdi>{}</bdi> as A"),
        (reverse("discussion", args=["ab", own.pk]), "sees <bdi>{} as A"),
    ):
        assert (
            words.format("alder" if side_of(client.get(url), "alder") == "a" else "birch") in page
        )
