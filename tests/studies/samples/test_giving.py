"""What raters are assigned once they are given a sample."""

from collections import Counter

import pytest

from frameworks.studies.setup import update_study
from tests import make
from tests.rating.steps import rate_assigned


@pytest.fixture
def clients(bots):
    return {name: make.rater(bots, name) for name in ("a", "b", "c")}


def work(client, most=1000):
    done = rate_assigned(client, "s", lambda _: "123451", most)
    return [submission.conversation.key for submission in done]


def test_its_raters_get_all_of_it_and_nothing_else(draw, clients):
    ids = draw(5, "--for", "a,b").out.split()
    assert sorted(work(clients["a"])) == sorted(work(clients["b"])) == sorted(ids)
    assert len(work(clients["c"], 6)) == 6
    more = set(draw(7).out.split()) - set(ids)
    assert set(work(clients["a"])) == more


def test_a_rater_sees_its_size_and_never_its_name(draw, clients):
    draw(5, "--for", "a", name="secret name")
    page = clients["a"].get("/rate/s/", follow=True).text
    assert "0 of 5" in page
    assert "secret name" not in page


def test_each_conversation_gets_k_of_them(draw, clients):
    ids = draw(6, "--for", "a,b,c", "--each", 2).out.split()
    rated = [key for client in clients.values() for key in work(client, 2)]
    rated += [key for client in clients.values() for key in work(client)]
    assert Counter(rated) == dict.fromkeys(ids, 2)


def test_it_is_rated_although_others_have_filled_the_studys_places(bots, draw, clients):
    update_study(bots, raters_each=1)
    # Each rater was given a conversation before there was a limit, so two may by chance have the
    # same.
    opened = dict(bots.raters.values_list("name", "submissions__conversation__key"))
    taken = {opened["a"], opened["b"]} - {opened["c"]}
    assert set(work(clients["c"])) == {f"c{n}" for n in range(40)} - taken
    ids = draw(4, "--for", "a").out.split()
    assert sorted(work(clients["a"])) == sorted(ids)


def test_mixed_in_it_fits_under_a_cap_among_other_work(bots, draw, clients):
    update_study(bots, rater_cap=12)
    ids = set(draw(5, "--for", "a", "--mix-in").out.split())
    rated = work(clients["a"])
    assert len(rated) == 12
    assert ids < set(rated)


def test_an_open_conversation_is_taken_back_only_if_it_is_untouched(bots, draw, clients):
    urls = {name: clients[name].get("/rate/s/").url for name in "ab"}
    make.send(clients["b"], urls["b"], "12", "draft")
    opened = set(bots.raters.values_list("submissions__conversation__key", flat=True))
    seed = next(n for n in range(50) if not opened & set(draw(3, "--seed", n).out.split()))
    ids = draw(3, "--seed", seed, "--for", "a,b").out.split()
    assert sorted(work(clients["a"])) == sorted(ids)
    assert len(work(clients["b"])) == 4


@pytest.mark.parametrize(
    ("members", "options", "warning"),
    [
        ("", (), "has no gold set"),
        ("a,b", (), "does not have c"),
        ("a,b,c", ("--each", 1), "there will be no gold"),
    ],
)
def test_it_warns_if_the_ratings_would_not_be_gold(draw, clients, members, options, warning):
    if members:
        make.command("set_gold", "--study", "s", "--raters", members)
    assert warning in draw(4, "--for", "a,b,c", *options).said
