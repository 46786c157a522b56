from collections import Counter
from datetime import timedelta

import pytest
from django.utils import timezone

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Rater, Status, Submission
from frameworks.rating import assignment, next_conversation
from frameworks.studies.setup import update_study
from frameworks.studies.withdrawal import withdraw
from tests import make
from tests.rating.steps import at_once

ONE_MORE = File("more.csv", b"id,post,reply\nmore,Hi,Oh\n")


def shared(size, **settings):
    study = make.study_of({"imported": [1, 5] * (size // 2) + [1] * (size % 2)}, gold=["imported"])
    update_study(study, **settings)
    return study


def join(study, name):
    return Rater.objects.create(study=study, name=name, kind="crowd")


def take(rater, most=1000):
    taken = []
    while len(taken) < most and (submission := next_conversation.next_submission(rater)):
        Submission.objects.filter(pk=submission.pk).update(status=Status.SUBMITTED)
        taken.append(submission)
    return taken


def expire():
    Submission.objects.update(reserved_until=timezone.now() - timedelta(seconds=1))


@pytest.mark.django_db(transaction=True)
def test_of_five_who_ask_at_once_exactly_two_get_it(frameworks):
    study = shared(1, raters_each=2, state="paused")
    clients = [make.rater(study, f"r{n}") for n in range(5)]
    update_study(study, state="open")
    urls = at_once(*(lambda c=client: c.get("/rate/made/").url for client in clients))
    assert Counter(urls) == {"/rate/made/1/": 2, "/rate/made/progress/": 3}


@pytest.mark.django_db(transaction=True)
def test_raters_working_at_once_fill_every_place_once(frameworks):
    study = shared(8, raters_each=2)
    clients = [make.rater(study, f"r{n}") for n in range(4)]
    at_once(*(lambda c=c: make.keep_rating(c, "made", lambda _: "123451") for c in clients))
    done = Submission.objects.filter(origin="browser", status=Status.SUBMITTED)
    assert list(Counter(done.values_list("conversation", flat=True)).values()) == [2] * 8


def test_when_one_of_two_finishes_the_other_still_gets_it_and_the_first_never(frameworks):
    study = shared(1, raters_each=2)
    first, second, third = (join(study, name) for name in "abc")
    assert [len(take(rater)) for rater in (first, first, second, third)] == [1, 0, 1, 0]


def test_reserved_work_returns_to_the_pool_and_finished_work_stays(frameworks):
    study = shared(2, raters_each=1)
    leaver, other = join(study, "leaver"), join(study, "other")
    finished, reserved = take(leaver, 1)[0], next_conversation.next_submission(leaver)
    assert take(other) == []
    expire()
    assert [s.conversation for s in take(other)] == [reserved.conversation]
    assert next_conversation.next_submission(leaver) is None
    assert dict(leaver.submissions.values_list("pk", "status")) == {
        finished.pk: "submitted",
        reserved.pk: "lapsed",
    }


def test_a_reservation_that_nobody_took_is_renewed(frameworks):
    study = shared(1, raters_each=1)
    slow = join(study, "slow")
    reserved = next_conversation.next_submission(slow)
    expire()
    assert next_conversation.next_submission(slow) == reserved
    assert take(join(study, "other")) == []


def test_a_late_submit_is_kept_although_the_place_is_gone(frameworks):
    study = shared(1, raters_each=1)
    slow = make.rater(study, "slow")
    filled = make.form(slow, "/rate/made/1/", "123451")
    expire()
    take(join(study, "quick"))
    assert "no longer assigned to you" in slow.get("/rate/made/1/").text
    assert "/rate/made/1/" not in slow.get("/rate/made/progress/").text
    slow.post("/rate/made/1/", filled)
    assert make.stored(study)["c0", "slow", "advice_giving"] == 4


@pytest.mark.parametrize(("counts", "left"), [(False, 3), (True, 0)])
def test_imported_ratings_take_no_place_unless_the_study_says_so(frameworks, counts, left):
    study = shared(3, raters_each=1, imports_take_places=counts)
    assert len(take(join(study, "a"))) == left
    assert not next_conversation.has_open_places(study)


def test_a_practice_conversation_is_no_reason_to_recruit(frameworks):
    study = shared(3, raters_each=1, practice=["c0"])
    assert [s.phase for s in take(join(study, "a"))] == ["practice", "main", "main"]
    assert not next_conversation.has_open_places(study)


def test_exclusion_withdrawal_and_skips_free_places(frameworks):
    study = shared(3, raters_each=1)
    excluded, leaver = join(study, "excluded"), join(study, "leaver")
    take(excluded, 1)
    next_conversation.next_submission(leaver)
    make.send(make.rater(study), "/rate/made/1/", "", "skip", skip_reason="It is too upsetting")
    withdraw(leaver, keep_ratings=True)
    withdraw(excluded, keep_ratings=False)
    assert len(take(join(study, "other"))) == 3
    assert next_conversation.next_submission(leaver) is None


def test_capped_raters_fill_the_places_exactly_and_all_rate_the_common_share(frameworks):
    study = shared(20, raters_each=3, common_percent=10, rater_cap=11)
    raters = [join(study, f"r{n}") for n in range(6)]
    assert next_conversation.progress_of(raters[0]).total == 11
    taken = [take(rater) for rater in raters]
    counts = Counter(s.conversation_id for own in taken for s in own)
    assert [len(own) for own in taken] == [11] * 6
    assert Counter(counts.values()) == {3: 18, 6: 2}
    assert next_conversation.is_finished(raters[0])
    assert not next_conversation.has_open_places(study)


def test_gold_is_mixed_in_at_its_share_and_looks_like_the_rest(frameworks):
    study = make.study_of({"e": [1, 5] * 10, "other": [1] * 100}, gold=["e"])
    update_study(study, raters_each=1, gold_percent=20, rater_cap=30)
    checks = [s for s in take(join(study, "a")) if s.phase == "check"]
    assert len(checks) in (5, 6)
    assert all(s.conversation.position < 20 for s in checks)

    client = make.rater(study)
    pages = {}
    for phase in ("main", "check"):
        Submission.objects.filter(rater__name="newcomer").update(phase=phase)
        page = client.get("/rate/made/1/").text.splitlines()
        pages[phase] = [line for line in page if "csrf" not in line and "opened" not in line]
    assert pages["main"] == pages["check"]


def test_a_panel_that_works_apart_builds_gold_at_once_and_takes_no_place(frameworks):
    study = shared(30, raters_each=2, rater_cap=2, panel_apart=True)
    panel = [join(study, name) for name in "abc"]
    make.command("set_gold", "--study", "made", "--raters", "a,b,c")
    rated = [{s.conversation_id for s in take(member, 3)} for member in panel]
    assert rated[0] == rated[1] == rated[2]
    assert assignment.coverage(study)["wanted"] == 60


def test_a_later_import_that_leaves_no_room_is_pointed_out(frameworks, manager, write):
    shared(10, raters_each=2, common_percent=20, rater_cap=3)
    more = "".join(f"n{n},a,b\n" for n in range(20))
    make.command("import_conversations", write(f"id,post,reply\n{more}"), "--study", "made")
    assert "leaves no room" in manager.get("/admin/studies/made/settings/assignment/").text


def test_a_paused_study_takes_what_is_open_and_assigns_nothing(study):
    client = make.rater(study)
    update_study(study, state="paused")
    response = make.send(client, "/rate/pilot/1/", "123451")
    assert len(make.stored(study)) == 6
    assert "This study is paused" in client.get(response.url).text
    update_study(study, state="open")
    assert client.get("/rate/pilot/").url == "/rate/pilot/2/"


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"gold_percent": 10}, "No conversation has gold"),
        ({"common_percent": 10}, "needs a number of raters"),
        ({"raters_each": 2, "common_percent": 50, "rater_cap": 3}, "leaves no room"),
        ({"raters_each": 0}, "greater than or equal to 1"),
    ],
)
def test_settings_that_cannot_work_are_refused(study, manager, given, said):
    usual = {"common_percent": 0, "gold_percent": 0, "reservation_minutes": 5}
    assert said in manager.post("/admin/studies/pilot/settings/assignment/", usual | given).text
    study.refresh_from_db()
    assert study.reservation_minutes == 60


@pytest.fixture
def nearly_full(frameworks, monkeypatch):
    """A study whose eleven conversations are all full, and which the process remembers as full."""
    monkeypatch.setattr(assignment, "_MOST_READ_WHOLE", 5)
    monkeypatch.setattr(assignment, "_TRIED_FIRST", 1)
    study = make.study_of({"a": [1] * 10 + [None], "other": [None] * 9 + [1]})
    update_study(study, raters_each=1, imports_take_places=True)
    assert [s.conversation.key for s in take(join(study, "first"))] == ["c10"]
    assert take(join(study, "second")) == []
    return study


@pytest.mark.parametrize(
    ("change", "freed"),
    [
        (lambda study: withdraw(study.raters.get(name="a"), keep_ratings=False), 9),
        (lambda study: withdraw(study.raters.get(name="first"), keep_ratings=False), 1),
        (lambda study: update_study(study, raters_each=2), 10),
        (lambda study: update_study(study, imports_take_places=False), 10),
        (lambda study: undo(study.imports.first()), 10),
        (lambda study: ConversationsPlan(study, [ONE_MORE], Options()).apply(), 1),
    ],
    ids=["excluded", "excluded later", "more places", "imports", "undone", "new conversation"],
)
def test_a_nearly_full_study_offers_every_place_that_comes_free(nearly_full, change, freed):
    assert not next_conversation.has_open_places(nearly_full)
    change(nearly_full)
    assert next_conversation.has_open_places(nearly_full)
    assert len(take(join(nearly_full, "third"))) == freed


def test_a_nearly_full_study_offers_a_place_whose_reservation_ran_out(nearly_full):
    ConversationsPlan(nearly_full, [ONE_MORE], Options()).apply()
    reserved = next_conversation.next_submission(join(nearly_full, "slow"))
    nearly_full.bump_revision()
    assert take(join(nearly_full, "early")) == []
    expire()
    assert [s.conversation for s in take(join(nearly_full, "late"))] == [reserved.conversation]
