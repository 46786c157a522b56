"""Making pairs, and what becomes of them when the study changes."""

from collections import Counter

import pytest
from django.urls import reverse
from django.utils import timezone

from frameworks.generation.replies import discard
from frameworks.models import (
    Conversation,
    Framework,
    Judge,
    Rating,
    RatingChange,
    Study,
    Submission,
)
from frameworks.refusal import Refusal
from frameworks.studies import examples, pairing, pairs, samples, setup, withdrawal
from frameworks.studies.next_round import start_next_round
from tests import make
from tests import pairs as with_pairs
from tests.admin.test_framework_editor import press
from tests.generation.conftest import endpoint  # noqa: F401
from tests.llm.endpoint import completion

pytestmark = pytest.mark.django_db
PAGE = "/admin/studies/ab/pairs/"
HEADER = "id,context_id,system,post,reply\n"


def pair(*more, slug="ab", run=make.command):
    return run("pair", "--study", slug, *more)


def load(write, text, *more, run=make.command):
    return run("import_conversations", write(text), "--study", "ab", *more)


def undo_last(study, run=make.command):
    return run("undo_import", study.imports.filter(undone_at=None).latest("pk").pk, "--study", "ab")


def twos(study):
    return list(study.items.order_by("position").values_list("first__key", "second__key"))


def test_every_two_systems_are_paired_once():
    study = with_pairs.unpaired(systems="cab", contexts=2)
    assert "Made 2 pairs" in pair("--systems", "A,c").said
    assert "Made 4 pairs. The study has 6." in pair().said
    assert "Nothing was added" in pair().said
    assert set(twos(study)) == {
        (f"c{n}-{a}", f"c{n}-{b}") for n in "01" for a, b in ("ab", "ac", "bc")
    }
    assert Study.objects.get().with_text == 6


def test_a_draw_is_balanced_spread_and_extends_whatever_the_order_of_import():
    study, other = with_pairs.unpaired(systems="abcd"), with_pairs.unpaired("ba", "dcba")
    pair("--size", 12, "--seed", 3)
    assert len({one.split("-")[0] for one, _ in twos(study)}) == 12
    pair("--size", 20, "--seed", 3)
    assert set(Counter(pairs.systems_field(study)["systems"].values()).values()) == {3, 4}
    pair("--size", 20, "--seed", 3, slug="ba")
    assert twos(other) == twos(study)
    pairing.remove_unused(other)
    pair("--size", 20, "--seed", 4, slug="ba")
    assert set(twos(other)) != set(twos(study))


def test_several_replies_are_matched_one_to_one_and_gaps_are_counted(write):
    study = with_pairs.unpaired(contexts=1)
    chats = "".join(f"{k},x,{k[0]},Hello {k},Hi\n" for k in ("a1", "a2", "a3", "b1", "b2"))
    load(write, f"{HEADER}{chats}n,x,,Hello,Hi\nlone,y,a,Hm,Oh\n")
    load(write, "id,context_id,system,post,reply\nbare,x,b,,\n")
    said = pair("--systems", "a,b").said
    assert twos(study) == [("a1", "b1"), ("a2", "b2"), ("a3", "b1")]
    for words in ("1 without a system", "1 without text", "1 with no other system"):
        assert words in said
    assert "Nothing was added" in pair("--systems", "a,b").said


def test_what_cannot_be_paired_is_refused(study):
    assert "has no preference" in pair(slug="pilot", run=make.refusal)
    with_pairs.unpaired("one", systems="a")
    assert "columns system and context_id" in pair(slug="one", run=make.refusal)
    made = with_pairs.unpaired()
    assert "no system" in pair("--systems", "alder,oak", run=make.refusal)
    assert "at least two" in pair("--systems", "alder,Alder", run=make.refusal)
    assert "from 1 to 12" in pair("--size", 13, run=make.refusal)
    setup.update_study(made, state="closed")
    assert "is closed" in pair(run=make.refusal)
    assert not Conversation.objects.pairs().exists()


def test_pages_lead_to_pairs_which_are_made_and_removed_unless_used(study, manager):
    made = with_pairs.unpaired(contexts=3)
    for page in ("", "studies/ab/set-up/ready/", "studies/ab/conversations/"):
        assert PAGE in manager.get(f"/admin/{page}").text
    assert (
        "Make the pairs" in manager.get(reverse("admin:agreement", args=["ab"]), follow=True).text
    )
    assert "pairs/" not in manager.get("/admin/studies/pilot/conversations/").text
    assert "Made 3 pairs" in manager.post(PAGE, {"systems": ["alder", "birch"]}, follow=True).text
    assert " vs " not in manager.get("/admin/studies/ab/conversations/").text
    with_pairs.prefer(made, "r", lambda one: 2 if one.key.startswith("c0") else None)
    assert "of 3 pairs rated" in manager.get("/admin/").text
    rated, unrated, _ = made.items.order_by("position")
    for which in (rated.pk, "nonsense"):
        assert "Nothing was removed" in manager.post(PAGE, {"remove": which}, follow=True).text
    for which in (unrated.pk, "all"):
        assert "Removed 1 pair." in manager.post(PAGE, {"remove": which}, follow=True).text
    assert (list(made.items), made.conversations.singles().count()) == ([rated], 6)


def test_a_change_of_systems_turns_a_pair_with_all_its_answers_and_undoing_turns_it_back(write):
    study = with_pairs.study(contexts=1)
    one, dimension = study.items.get(), study.dimensions[0]
    with_pairs.prefer(study, "r", lambda _: 1)
    rater = with_pairs.prefer(study, "r", lambda _: 2)
    rater.submissions.update(is_swapped=True, draft={"answers": {"empathy": 0, "overall": None}})
    make.command("set_gold", "--study", "ab", "--raters", "r")
    adjudications = study.gold_sets.get().adjudications
    gold = adjudications.create(conversation=one, dimension=dimension, value=2)
    judge = Judge.objects.create(rater=study.raters.create(name="j", kind="llm"), parts={})
    run = judge.runs.create(state="done", conversations=[one.pk], requests=2)
    for is_swapped, value in ((False, 2), (True, 1)):
        judge.replies.create(
            run=run, conversation=one, dimension=dimension, is_swapped=is_swapped, value=value
        )

    draft = rater.submissions.get().draft
    examples.add_example(one, dimension, 0, 2, "Warmer")
    rater.submissions.update(draft=draft)

    def stored():
        (example,) = Study.objects.get().codebook.examples
        gold.refresh_from_db()
        submission = rater.submissions.get()
        return (
            twos(study),
            set(Rating.objects.values_list("value", flat=True)),
            set(RatingChange.objects.values_list("old_value", "new_value")),
            (submission.is_swapped, submission.draft["answers"]),
            (gold.value, example["value"], example["turns"][1]["text"]),
            set(judge.replies.values_list("repeat", "is_swapped", "value")),
        )

    before = stored()
    load(write, f"{HEADER}c0-alder,c0,yew,Trouble 0,Reply 0.0\n", "--replace")
    assert stored() == (
        [("c0-birch", "c0-alder")],
        {0},
        {(1, 0)},
        (False, {"empathy": 2, "overall": None}),
        (0, 0, "Reply 0.1"),
        {(1, True, 0), (1, False, 1)},
    )
    undo_last(study)
    assert stored() == before


def test_a_rated_pair_guards_its_texts_its_id_and_their_import(write):
    study = with_pairs.study(contexts=1)
    with_pairs.prefer(study, "r", lambda _: 2)
    Submission.objects.update(submitted_at=timezone.now())
    other = f"{HEADER}c0-alder,c0,alder,Trouble 0,Other words\n"
    assert "has 2 ratings" in load(write, other, "--replace", run=make.refusal)
    same_id = f"{HEADER}c0-alder vs c0-birch,c0,oak,Hm,Oh\n"
    assert "is the id of a pair" in load(write, same_id, run=make.refusal)
    assert "r worked on its conversations" in undo_last(study, make.refusal)
    setup.delete_study(study)
    assert not Conversation.objects.exists()


def test_undoing_an_import_takes_its_unrated_pairs_and_leaves_the_others(write):
    study = with_pairs.study(contexts=1)
    with_pairs.prefer(study, "r", lambda _: 2)
    load(write, f"{HEADER}new,c0,oak,Trouble 0,Oh\n")
    pair()
    sample = samples.draw(study, "all", 3)
    assert "the sample all" in undo_last(study, make.refusal)
    sample.delete()
    undo_last(study)
    assert (twos(study), Rating.objects.count()) == ([("c0-alder", "c0-birch")], 2)
    assert Study.objects.get().with_text == 1


def test_generated_replies_are_paired_and_stay_once_rated(endpoint, write):  # noqa: F811
    make.command("load_framework", make.INPUTS / "preference.toml")
    study = setup.create_study("ab", "preference")
    make.command("import_contexts", write("id,context\nc,Trouble\n"), "--study", "ab")
    endpoint.behave = lambda request: completion(f"{request.body['model']} is sorry")
    for name in "abc":
        make.command("assistant", name, "--study", "ab", "--endpoint", "local", "--model", name)
        make.command("generate", "--study", "ab", "--assistant", name)
    make.command("measure", "--study", "ab", "--metrics", "words")
    pair()
    with_pairs.prefer(study, "r", lambda one: 2 if one.key == "c_a vs c_b" else None)
    with pytest.raises(Refusal, match="c_a vs c_b has been given to a rater"):
        discard(study.assistants.get(name="b"))
    discard(study.assistants.get(name="c"))
    assert twos(study) == [("c_a", "c_b")]


def test_a_withdrawn_chat_takes_its_pairs_and_their_ratings(write):
    study = with_pairs.study(contexts=1)
    key = "chat-0123456789ab"
    load(write, f"{HEADER}{key},c0,oak,Words of my own,Oh\n")
    pair()
    with_pairs.prefer(study, "r", lambda _: 2)
    with_pairs.prefer(study, "r", lambda _: 0)
    withdrawal.erase_copies(key, timezone.now(), original=study.conversations.get(key=key))
    assert (twos(study), Rating.objects.count()) == ([("c0-alder", "c0-birch")], 2)


def test_copies_and_rounds_keep_pairs_only_where_they_are_rated(frameworks):
    study = with_pairs.study(systems="abc", contexts=4)
    sample = samples.draw(study, "s", 6, "systems", 1)
    assert set(Counter(sample.drawn.values_list("stratum", "chance")).items()) == {
        ((two, 0.5), 2) for two in ("a vs b", "a vs c", "b vs c")
    }
    assert setup.create_study("plain", "epitome", conversations_from=study).items.count() == 12
    same = start_next_round(study, "same")
    assert (twos(same), same.with_text) == (twos(study), 12)
    drawn = (own.samples.get().drawn.values_list("conversation__key") for own in (study, same))
    assert set(next(drawn)) == set(next(drawn))
    with_pairs.prefer(study, "r", lambda one: None if one.key.startswith("c3") else 2)
    fresh = start_next_round(same, "fresh", fresh=3)
    assert twos(fresh) == twos(study)[-3:]
    assert set(fresh.items.values_list("first__study", "second__study")) == {(fresh.pk, fresh.pk)}
    assert fresh.conversations.singles().count() == 3


def test_changing_to_or_from_preferences_leaves_nothing_stray(frameworks):
    study = with_pairs.study(contexts=2)
    for key, count in (("epitome", 4), ("preference", 0)):
        samples.draw(study, "s", 2)
        setup.change_framework(study, Framework.objects.get(key=key))
        study.refresh_from_db()
        assert (study.with_text, study.conversations.count()) == (count, 4)
        assert not study.samples.exists()


def test_the_editor_changes_the_type_and_ties(manager):
    study, edit = with_pairs.study(contexts=2), "/admin/frameworks/preference/edit/"
    page = press(manager, manager.get(edit), "save")
    assert [one.allows_ties for one in study.dimensions] == [True, False]
    assert "without ties" in page.text
    press(manager, manager.get(edit), "save", {"d1-type": "scale", "d2-type": "scale"})
    study = Study.objects.get()
    assert (study.has_pairs, study.with_text, study.conversations.count()) == (False, 4, 4)
    back = {"d1-type": "preference", "d2-type": "preference", "d1-asked_of": "turn"}
    press(manager, manager.get(edit), "save", back)
    study = Study.objects.get()
    assert (study.has_pairs, study.with_text) == (True, 0)
    pair()
    study.raters.create(name="r").submissions.create(conversation=study.items[0], status="skipped")
    page = press(manager, manager.get(edit), "save", {"d1-type": "scale", "d2-type": "scale"})
    assert "cannot change to or from preferences" in page.text


def test_chats_and_preferences_do_not_mix(frameworks):
    make.command("load_framework", make.INPUTS / "preference.toml")
    said = make.refusal("create_study", "c", "--framework", "preference", "--chats")
    assert "copy them into a preference study" in said
    make.command("create_study", "c", "--framework", "sense7", "--chats")
    with pytest.raises(Refusal, match="cannot have preference"):
        setup.change_framework(Study.objects.get(), Framework.objects.get(key="preference"))
