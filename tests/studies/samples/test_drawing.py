"""Drawing, extending and deleting a sample, by command and in the admin."""

from collections import Counter

import pytest

from frameworks.models import Sample
from frameworks.studies import samples
from frameworks.studies.setup import create_study
from tests import make
from tests.tabs import Tab

URL = "/admin/studies/s/samples/"


def chances(name="main"):
    return Counter(Sample.objects.get(name=name).drawn.values_list("stratum", "chance"))


def rate(write, key, kind):
    file = write(f"id,rater,kind,{make.KEYS[0]}\n{key},someone,{kind},3")
    make.command("import_ratings", file, "--study", "s")


def test_it_draws_evenly_and_records_each_chance(draw):
    ids = draw(10, "--by", "System").out.split()
    assert sum(int(key[1:]) % 4 == 0 for key in ids) == 5
    assert chances() == {("A", 5 / 30): 5, ("B", 5 / 10): 5}


def test_a_small_group_is_taken_whole_and_the_others_make_up_the_size(draw):
    draw(30, "--by", "system")
    assert chances() == {("A", 20 / 30): 20, ("B", 1): 10}


def test_every_conversation_is_as_likely_to_be_drawn(bots):
    counts = Counter()
    for seed in range(100):
        sample = samples.draw(bots, "main", 20, seed=seed)
        counts.update(sample.drawn.values_list("conversation", flat=True))
    assert (len(counts), counts.total()) == (40, 2000)
    # Each count has a mean of 50 and a standard deviation of 5.
    assert 33 < min(counts.values()) <= max(counts.values()) < 67


def test_a_seed_gives_the_same_sample_in_any_order_of_import(draw, write):
    create_study("t", "lend_an_ear")
    texts = "".join(f"c{n},Trouble,Sorry\n" for n in reversed(range(40)))
    make.command("import_conversations", write(f"id,post,reply\n{texts}"), "--study", "t")
    other = make.command("sample", "--study=t", "--name=x", "--size=8", "--seed=5")
    assert draw(8, "--seed", 5).out == other.out != draw(8, "--seed", 6).out


def test_an_extension_is_what_a_larger_draw_would_have_been(draw, write):
    first = draw(6, "--by", "system", "--seed", 1).out
    rate(write, first.split()[0], "expert")
    extended = draw(12).out
    assert extended.startswith(first)
    assert extended == draw(12, "--by", "system", "--seed", 1, name="larger").out
    assert chances() == chances("larger")
    assert draw(12).out == extended


def test_conversations_that_came_later_have_a_chance_of_their_own(draw, write):
    draw(20, "--seed", 1)
    texts = "".join(f"n{n},Trouble,Sorry\n" for n in range(40))
    make.command("import_conversations", write(f"id,post,reply\n{texts}"), "--study", "s")
    assert "does not cover 40 conversations added" in draw(20).said
    assert "Warning" not in draw(40).said
    assert sum(count / chance for (_, chance), count in chances().items()) == pytest.approx(80)
    assert len(chances()) == 2


@pytest.mark.parametrize("change", [(6, "--seed", 2), (6, "--by", "system"), (5,)])
def test_a_rated_sample_cannot_be_drawn_again(draw, write, change):
    ids = draw(6, "--seed", 1).out
    rate(write, ids.split()[0], "expert")
    assert "has been rated" in draw(*change, run=make.refusal)
    assert draw(6).out == ids


def test_a_judges_ratings_do_not_fix_it(draw, write):
    ids = draw(6, "--seed", 1).out
    rate(write, ids.split()[0], "llm")
    assert draw(6, "--seed", 2).out != ids


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((41,), "from 1 to 40"),
        ((0,), "from 1 to 40"),
        ((1, "--by", "system"), "would leave some out"),
        ((4, "--by", "topic"), "has no metadata field “topic”"),
        ((4, "--seed", -1), "whole number from 0"),
        ((4, "--for", "nobody"), "nobody"),
        ((4, "--each", 2), "cannot have 2"),
    ],
)
def test_a_bad_draw_is_refused_and_stores_nothing(draw, options, message):
    assert message in draw(*options, run=make.refusal)
    assert not Sample.objects.exists()


def test_an_import_cannot_be_undone_under_a_sample(bots, draw):
    draw(4)
    said = make.refusal("undo_import", bots.imports.get().pk, "--study", "s")
    assert "Delete that sample first" in said


def test_the_admin_draws_once_for_a_double_click_and_extends(bots, manager):
    form = Tab(manager, f"{URL}new/")
    for _ in range(2):
        page = form.press("Draw the sample", size=8, name="<b>main</b>")
    assert "8 of 40 conversations, drawn at random, evenly across system" in page.text
    assert "<b>main" not in page.text
    sample = Sample.objects.get()
    Tab(manager, f"{URL}{sample.pk}/").press("Save", size=10)
    rows = make.records(manager.get(f"{URL}{sample.pk}.csv").getvalue().decode())
    assert Counter(row["chance"] for row in rows if row["stratum"] == "B") == {"0.5": 5}


def test_an_old_tab_cannot_delete_or_redraw_what_was_rated_since(draw, manager, write):
    ids = draw(6).out
    tabs = [Tab(manager, f"{URL}{Sample.objects.get().pk}/") for _ in range(2)]
    rate(write, ids.split()[0], "expert")
    assert "cannot be deleted" in tabs[0].press("Delete this sample").text
    assert "cannot be drawn again" in tabs[1].press("Save", size=5).text
    assert draw(6).out == ids
