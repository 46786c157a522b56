"""Adjudicating in the browser: the queue, the form, and what it changes in reports."""

import html
import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from urllib.parse import urlencode

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client
from sklearn.metrics import cohen_kappa_score

from frameworks.models import Adjudication, Rating
from frameworks.refusal import Refusal
from frameworks.reports.data.snapshot import read_gold
from frameworks.studies import adjudication
from tests import make
from tests.reports.adjudicating import ANSWERS, URL, address, adjudicate, filled
from tests.reports.by_turn import rate, sense7_study
from tests.reports.studies import shared_study

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def made():
    return shared_study(ANSWERS, gold="ab", kinds={"model": "llm"})


def path(redirect):
    return redirect.url.partition("?")[0]


def queue(client, **query):
    page = client.get(URL + "disagreements/", {"show": "open"} | query)
    return [row[0].key for row in page.context["rows"]]


def test_the_queue_leads_from_the_widest_disagreement_to_the_next(made, manager):
    before = make.stored(made)
    assert queue(manager) == ["c3", "c5"]
    assert path(adjudicate(manager, made, "c3", 4)) == address(made, "c5")
    assert (queue(manager), queue(manager, show="adjudicated")) == (["c5"], ["c3"])
    last = manager.get(adjudicate(manager, made, "c5", 2).url)
    assert last.context["lead"] == "No conversation is still to adjudicate."
    assert make.stored(made) == before
    row = make.report("adjudications")[0]
    assert (row["conversation_id"], row["value"], row["panel_value"]) == ("c3", 4, 3)
    assert (row["members"], row["adjudicator"]) == ("a: 1; b: 5", "manager")


def test_each_gold_set_has_its_own_queue_and_values(made, manager):
    make.command("set_gold", "--study", "made", "--raters", "a,model", "--name", "mixed")
    assert "/?gold=mixed&" in adjudicate(manager, made, "c3", 4, "?gold=mixed").url
    assert (queue(manager)[0], queue(manager, gold="mixed")[0]) == ("c3", "c5")
    assert make.report("adjudications") == []
    assert len(make.report("adjudications", "--gold", "mixed")) == 1


def test_adjudicating_moves_outsiders_figures_but_not_members_or_verdicts(made, manager):
    def figures():
        return [r["kappa"] for r in make.report("gold")[:2]], [
            (r["gap"], r["gap_low"]) for r in make.report("verdicts")
        ]

    before = figures()
    adjudicate(manager, made, "c3", 4)
    adjudicate(manager, made, "c11", 5)  # Only one member rated c11.
    gold = [1, 2, 3, 4, 5, 2, 2, 3, 4, 5, 2, 5]
    kappa = cohen_kappa_score(gold, ANSWERS["model"], weights="quadratic")
    assert make.report("gold")[2]["kappa"] == pytest.approx(kappa)
    assert figures() == before
    exported = make.records(make.command("export", "--gold").out)
    assert [int(row["value"]) for row in exported if row["rater"] == "gold"] == gold


def test_reports_state_the_adjudicated_gold_and_its_history_is_kept(made, manager):
    stated = [make.report("gold")[0]]
    for value in (4, 2, "|back"):
        adjudicate(
            manager, made, "c3", value, reason="" if value == "|back" else f"It is a {value}"
        )
        stated.append(make.report("gold")[0])
    assert "with 1 adjudicated value" in stated[1]["gold"]
    assert len({row["gold"] for row in stated}) == 3
    assert stated[0] == stated[3]
    history = Adjudication.objects.values_list("value", "reason", "ended_by__username")
    assert list(history) == [(4, "It is a 4", "manager"), (2, "It is a 2", "manager")]
    assert "It is a 4" in manager.get(address(made, "c3")).text
    assert queue(manager) == ["c3", "c5"]


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({"reason": " "}, "Give a reason"),
        ({"reason": "x" * 10_001}, "at most 10,000"),
        ({"value": 6}, "runs from 1 to 5"),
        ({"value": "nan"}, "runs from 1 to 5"),
        ({"value": ""}, "at least one item"),
    ],
)
def test_bad_input_is_refused(made, manager, change, said):
    assert said in adjudicate(manager, made, "c3", **{"value": 4} | change).text
    assert not Adjudication.objects.exists()


def test_turns_are_adjudicated_too_but_only_the_supporters(manager):
    study = sense7_study(2)
    rate(study, [(0, "a", 2, "overall", 1), (0, "b", 2, "overall", 5)])
    make.command("set_gold", "--study", "sense", "--raters", "a,b")
    overall = study.framework.dimensions.get(key="overall")
    url = address(study, "c1")
    blank = filled(manager, url, "")
    for turn in (0, 1, 6):
        assert "not asked" in manager.post(url, blank | {f"gold-{overall.pk}-{turn}": 2}).text
    manager.post(url, blank | {f"gold-{overall.pk}-4": 2})
    assert [(r["turn"], r["level"]) for r in make.report("adjudications")] == [(4, "turn")]
    everything = list(study.conversations.values_list("pk", flat=True))
    gold = read_gold(study.gold_sets.get(), Rating.objects.all(), [overall], None, everything)
    assert next(gold).values.tolist() == [3, 2]


def test_a_stale_form_is_refused_and_keeps_what_was_typed(made, manager):
    other, url = Client(), address(made, "c3")
    other.force_login(User.objects.create_superuser("other"))
    first, second = filled(manager, url, 4), filled(other, url, 2, "It changes the subject")
    assert [manager.post(url, first).status_code for _ in range(2)] == [302, 302]
    page = other.post(url, second)
    for text in ("while you had it open", "It changes the subject", 'value="2" selected'):
        assert text in page.text
    assert Adjudication.objects.get().value == 4
    other.post(url, second | {"version": page.context["version"]})
    assert Adjudication.objects.current().get().value == 2


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
def test_of_adjudicators_who_save_at_once_only_one_is_stored(made):
    users = [User.objects.create_superuser(f"judge{n}") for n in range(4)]
    item, together = (made.framework.dimensions.first().pk, 0), Barrier(4)

    def save(user):
        given = made.gold_sets.get(), made.conversations.get(key="c3"), {item: 4}
        together.wait()
        try:
            adjudication.adjudicate(*given, reason="Mine", user=user, version=0)
        except Refusal:
            return None
        finally:
            connection.close()
        return user

    with ThreadPoolExecutor(4) as threads:
        assert list(filter(None, threads.map(save, users))) == [Adjudication.objects.get().user]


def test_analysts_only_look_and_a_closed_study_refuses(made, manager):
    url, analyst = address(made, "c3"), Client()
    form = filled(manager, url, 4)
    analyst.force_login(User.objects.create_user("analyst", is_staff=True))
    assert "<select" not in analyst.get(url).text
    assert analyst.post(url, form).status_code == 403
    made.state = made.State.CLOSED
    made.save()
    assert "is closed" in manager.post(url, form).context["refusal"].args[0]
    assert not Adjudication.objects.exists()


def test_an_undo_waits_until_the_adjudications_on_it_are_taken_back(made, manager, write):
    make.command("import_conversations", write("id,post,reply\nnew,Hi,Hello"), "--study", "made")
    make.command("import_ratings", write(f"id,{make.KEYS[0]}\nc3,4", "x.csv"), "--study", "made")
    for key, run in zip(("c3", "new"), made.imports.order_by("-pk"), strict=False):
        adjudicate(manager, made, key, 4)
        assert f"for {key}. First take" in make.refusal("undo_import", run.pk, "--study", "made")
        adjudicate(manager, made, key, "|back")
        make.command("undo_import", run.pk, "--study", "made")
    assert Adjudication.objects.get().conversation.key == "c3"


def test_deleting_a_gold_set_asks_before_losing_adjudications(made, manager):
    url = f"{URL}gold/{made.gold_sets.get().pk}/"
    adjudicate(manager, made, "c3", 4)
    assert "1 adjudicated value" in manager.post(url, {"delete": ""}).text
    adjudicate(manager, made, "c5", 2)
    assert "2 adjudicated values" in manager.post(url, {"delete": "", "adjudications": 1}).text
    manager.post(url, {"delete": "", "adjudications": 2})
    assert not made.gold_sets.exists()


def test_not_applicable_against_a_number_is_a_disagreement_too(manager):
    study = sense7_study(5)
    given = [("N/A", 4), ("N/A", "N/A"), (1, 2), (3, "N/A"), (3, 3)]
    ratings = [
        (n, name, 2, "interest", value)
        for n, pair in enumerate(given)
        for name, value in zip("ab", pair, strict=True)
    ]
    agreed = [(3, "a", 4, "interest", 3), (3, "b", 4, "interest", 3)]
    rate(study, [*ratings, *agreed, (4, "outsider", 2, "interest", "N/A")])
    make.command("set_gold", "--study", "sense", "--raters", "a,b")
    page = manager.get("/admin/studies/sense/disagreements/?show=open")
    assert [row[0].key for row in page.context["rows"]] == ["c2", "c3", "c0"]
    assert page.text.count("Interest, by turn: whether it applies") == 2
    assert path(adjudicate(manager, study, "c3", 3)) == address(study, "c0")
    assert path(adjudicate(manager, study, "c0", 4)) == address(study, "c2")


def test_a_conversation_stays_open_until_each_item_that_differs_is_adjudicated(manager):
    study = make.study_of(ANSWERS, gold="ab", keys=make.KEYS[:2])
    adjudicate(manager, study, "c3", 4, item=-1)  # The panel does not differ on this item.
    saved = adjudicate(manager, study, "c3", 4)
    assert "with 1 item open" in manager.get(saved.url).text
    page = manager.get(URL + "disagreements/?show=open")
    assert [
        (c.key, f["open_items"], f["furthest_apart"].key) for c, f, _ in page.context["rows"]
    ] == [
        ("c3", 1, make.KEYS[1]),
        ("c5", 2, make.KEYS[0]),
    ]
    assert "partly adjudicated" in manager.get(URL + "disagreements/?show=adjudicated").text
    adjudicate(manager, study, "c3", 4, item=-5)
    assert queue(manager) == ["c5"]


def test_a_conversation_goes_last_once_only_not_applicable_differs(manager):
    study = sense7_study(3)
    given = [(0, 2, 1, 5), (0, 4, 3, "N/A"), (1, 2, 1, 3), (2, 2, 1, 2)]
    rate(
        study,
        [(n, r, t, "interest", v) for n, t, *own in given for r, v in zip("ab", own, strict=True)],
    )
    make.command("set_gold", "--study", "sense", "--raters", "a,b")
    url, interest = address(study, "c0"), study.framework.dimensions.get(key="interest")
    saved = manager.post(url, filled(manager, url, "") | {f"gold-{interest.pk}-2": 3})
    assert path(saved) == address(study, "c1")
    page = manager.get("/admin/studies/sense/disagreements/?show=open")
    assert [row[0].key for row in page.context["rows"]] == ["c1", "c2", "c0"]


@pytest.mark.parametrize(
    "page",
    [f"cell/?b=model&dimension={make.KEYS[0]}&page=2", "disagreements/?among=all&order=lowest"],
)
def test_adjudicating_returns_to_the_page_that_led_to_it(made, manager, page):
    before = manager.get(URL + page)
    url = html.unescape(re.search(r'href="([^"]*)">Adjudicate(?:<| this)', before.text)[1])
    stayed = manager.post(url, filled(manager, url, 4) | {"stay": ""}).url
    back = manager.post(stayed, filled(manager, stayed, 2)).url
    assert back.startswith(f"{URL}{page}&gold=panel&")
    assert back.endswith(f"#conversation-{before.context['page'][0]}")


@pytest.mark.parametrize("back", ["//example.org/", "javascript:1", URL + "../../", URL + "\n"])
def test_a_return_address_must_be_of_this_study(made, manager, back):
    saved = adjudicate(manager, made, "c3", 4, "?" + urlencode({"back": back}))
    assert path(saved) == address(made, "c5")
