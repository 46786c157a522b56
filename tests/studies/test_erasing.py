"""Erasing a conversation: what goes, what stays, and that nothing brings it back."""

import re

import pytest
from django.contrib.auth.models import User

from frameworks.generation.holding_back import hold_back
from frameworks.generation.replies import Replies
from frameworks.judges import creation
from frameworks.models import Activity, Conversation, JudgeReply, Quote, Rating, Study, Submission
from frameworks.studies import discussion, examples, samples
from frameworks.studies.next_round import start_next_round
from frameworks.studies.setup import create_study, update_study
from tests import make, pairs
from tests.admin.test_importing import upload
from tests.exchange.package import steps as packages
from tests.llm.endpoint import serving
from tests.rating.chats.steps import Person, chat_study, tables_with

WORD = "quetzalcoatl"
POST = f"My name is {WORD} and I have not been able to sleep since my brother moved out last winter"
HEADER = "id,participant_id,post,reply\n"
OTHERS = "b,p2,Tired,Rest\nc,p3,Sad,Why\n"
FILE = f"{HEADER}{WORD}-1,p-{WORD},{POST},Oh\n{WORD}-2,p-{WORD},Hi,Hello\n{OTHERS}"
KEY = f"{WORD}-1"


def load(write, slug, text=FILE, *options):
    if not Study.objects.filter(slug=slug).exists():
        create_study(slug, "lend_an_ear")
    return make.command("import_conversations", write(text), "--study", slug, *options).said


def erase(key=KEY, slug="clinic", *options):
    return make.command("erase_conversation", key, "--study", slug, "--yes", *options).said


def ids(slug):
    return sorted(Conversation.objects.filter(study__slug=slug).values_list("key", flat=True))


def confirmation(client, url):
    page = client.get(url).text
    return {"confirm": "on", "signature": re.search(r'"signature" value="(\w+)"', page)[1]}


def plant(write, home):
    """Make the study `clinic` and its relatives, with the word wherever a text can be kept."""
    load(write, "clinic")
    study, boss = Study.objects.get(slug="clinic"), User.objects.create_superuser("boss")
    rows = "".join(
        f"{key},{name},expert,{make.KEYS[0]},3,{WORD if key == KEY else ''}\n"
        for key in (KEY, "b")
        for name in ("r1", "r2")
    )
    ratings = write(f"id,rater,kind,dimension,value,comment\n{rows}", f"{KEY}.csv")
    make.command("import_ratings", ratings, "--study", "clinic")
    make.command("set_gold", "--study", "clinic", "--raters", "r1,r2")
    make.command("import_measurements", write(f"id,m\n{KEY},1\nb,2\n"), "--study", "clinic")
    one, dimension = study.conversations.get(key=KEY), study.dimensions[0]
    Quote.objects.create(rating=Rating.objects.filter(submission__conversation=one)[0], text=WORD)
    Submission.objects.filter(conversation=one).update(draft={"comment": WORD})
    discussion.add_note(one, boss, WORD)
    study.gold_sets.get().adjudications.create(
        conversation=one, dimension=dimension, value=3, reason=WORD
    )
    with serving(home):
        creation.store(
            judge := creation.draft(study, "j", creation.Recipe("local", "m", examples=2))
        )
        examples.add_example(one, dimension, 0, 3, f"Says {WORD}.")
        study.refresh_from_db()
        creation.store(creation.draft(study, "book", creation.Recipe("local", "m", examples=0)))
    run = judge.runs.create(conversations=[], requests=1, state="stopped", message=WORD)
    JudgeReply.objects.create(judge=judge, run=run, conversation=one, dimension=dimension, raw=WORD)
    samples.draw(study, "s", 4, "participant_id", 1)
    update_study(study, practice=[KEY], guidelines="A second version.")
    study.imports.update(mapping={"speakers": {WORD: "seeker"}})
    start_next_round(study, "same")
    start_next_round(study, "empty", fresh=0)
    hold_back(copy := create_study("copy", "epitome", conversations_from=study))
    Replies(copy, "bot").add(dict.fromkeys(copy.contexts.all(), "There, there"))
    redacted = f"{HEADER}{KEY},p-{WORD},[removed],Oh\n"
    load(write, "clinic", redacted, "--replace", "--keep-ratings")
    return study


@pytest.fixture
def clinic(frameworks, write, tmp_path, settings):
    settings.ATTUNE_HOME = tmp_path
    return plant(write, tmp_path)


def test_the_word_goes_from_every_table_and_the_rest_stays(clinic, manager):
    upload(manager, "conversations", FILE, slug="empty")
    update_study(clinic, state="closed")
    held = {"Judge", "Codebook", "ImportRun", "Context", "JobFile", "Study", "Drawn", "Submission"}
    assert held < set(tables_with(WORD))
    erase(KEY, "clinic", "--all-of-participant")
    assert tables_with(WORD) == []
    assert (ids("clinic"), ids("same"), ids("copy")) == (
        ["b", "c"],
        ["b", "c"],
        ["b", "b_bot", "c", "c_bot"],
    )
    assert (len(make.stored(clinic)), Study.objects.get(slug="clinic").state) == (2, "closed")
    lines = dict(Activity.objects.filter(action="erased").values_list("study", "detail"))
    assert lines.keys() == {"clinic", "same", "empty", "copy"}
    assert lines["copy"] == "Erased 4 conversations and 2 contexts."
    assert b"erased 2 conversations" in manager.get("/admin/studies/clinic/methods.txt").getvalue()


def test_a_judge_that_lost_an_example_rates_no_more(clinic, tmp_path):
    judge = clinic.raters.get(name="book").judge
    judge.runs.create(conversations=[], requests=1, state="running")
    erase()
    assert judge.runs.get().state == "cancelled"
    with serving(tmp_path):
        said = make.refusal(
            "judge", "--study=clinic", "--endpoint=local", "--model=m", "--rater=book"
        )
    assert "An example has been erased" in said


def test_without_yes_nothing_goes(clinic):
    said = make.command("erase_conversation", KEY, "--study", "clinic").said
    assert "From clinic: 1 conversation, 2 ratings, 1 quote, 1 note" in said
    assert len(ids("clinic")) == 4
    assert "no conversation" in make.refusal("erase_conversation", "x", "--study", "clinic")


def test_no_undo_or_import_brings_back_an_overwritten_text(frameworks, write):
    load(write, "clinic")
    load(write, "clinic", f"{HEADER}{KEY},p-{WORD},[removed],Oh\n", "--replace")
    erase()
    make.command("undo_import", Study.objects.get().imports.first().pk, "--study", "clinic")
    assert "Left out 1 erased conversation" in load(write, "clinic")
    load(write, "other", FILE.replace(KEY, "renamed"))
    assert tables_with("my brother") == []


def test_an_undone_import_keeps_no_text_either(frameworks, write):
    load(write, "clinic")
    load(write, "clinic", f"{HEADER}{KEY},p-{WORD},[removed],Oh\n", "--replace")
    for run in Study.objects.get().imports.all():
        make.command("undo_import", run.pk, "--study", "clinic")
    load(write, "clinic")
    erase()
    assert tables_with("my brother") == []


def test_a_short_text_and_an_id_are_kept_out_of_their_own_study_only(frameworks, write):
    load(write, "clinic", text := "id,post,reply\n12,Hi,Hello\n13,Tired,Rest\n")
    load(write, "unrelated", "id,post,reply\n12,Something else,Hello\n")
    erase("12")
    load(write, "clinic", text)
    load(write, "later", text)
    assert [ids(one) for one in ("clinic", "unrelated", "later")] == [["13"], ["12"], ["12", "13"]]


def test_a_package_is_loaded_without_it(clinic, tmp_path):
    path = packages.export(tmp_path, "empty")
    erase(KEY, "clinic", "--all-of-participant")
    make.command("load_study", path, "--study=loaded")
    assert tables_with(WORD) == []
    make.command("load_study", packages.export(tmp_path, "empty"), "--study=again")
    assert ids("again_round_1") == ["b", "c"]
    for slug in ("loaded_round_1", "again_round_1"):
        assert "erased 2 conversations" in make.command("report", "methods", "--study", slug).out


def test_the_page_reaches_copies_unnamed_and_spares_an_unrelated_study(frameworks, write):
    for slug in ("clinic", "mine", "theirs"):
        load(write, slug)
    clinic, mine, _ = Study.objects.all()
    create_study("secret_copy", "epitome", conversations_from=clinic)
    omar = make.colleague("omar", "manager", clinic, mine)
    url = f"/admin/studies/clinic/conversations/{clinic.conversations.get(key=KEY).pk}/"
    assert f"{url}erase/" in omar.get(url).text
    page = omar.get(f"{url}erase/").text
    assert ("1 other study" in page, "secret" in page, "theirs<" in page) == (True, False, False)
    sent = confirmation(omar, f"{url}erase/")
    assert "has changed" in omar.post(f"{url}erase/?participant=1", sent, follow=True).text
    assert "Erased 3 conversations" in omar.post(f"{url}erase/", sent, follow=True).text
    assert [one.study.slug for one in Conversation.objects.filter(key=KEY)] == ["theirs"]


def test_a_context_goes_with_its_pairs_and_their_examples(frameworks):
    study = pairs.study(contexts=2)
    pairs.prefer(study, "r", lambda _: 2)
    examples.add_example(study.items.first(), study.dimensions[0], 0, 2, "Warmer.")
    start_next_round(study, "two", fresh=0)
    erase("c0-birch", "ab")
    assert tables_with("Trouble 0") == []
    assert ids("ab") == ["c1-alder", "c1-alder vs c1-birch", "c1-birch"]
    assert "is a pair" in make.refusal("erase_conversation", ids("ab")[1], "--study", "ab")


def test_one_reply_can_go_without_its_context(frameworks, manager):
    study = pairs.study(contexts=1)
    url = f"/admin/studies/ab/conversations/{study.conversations.get(key='c0-birch').pk}/erase/"
    assert 'href="?keep_context=1"' in manager.get(url).text
    manager.post(url := f"{url}?keep_context=1", confirmation(manager, url))
    assert ids("ab") == ["c0-alder"]


def test_an_old_page_does_not_erase_ratings_that_it_did_not_show(frameworks, write, manager):
    load(write, "clinic")
    url = f"/admin/studies/clinic/conversations/{Conversation.objects.get(key='b').pk}/erase/"
    sent = confirmation(manager, url)
    ratings = write(f"id,rater,kind,dimension,value\nb,r,expert,{make.KEYS[0]},3\n", "r.csv")
    make.command("import_ratings", ratings, "--study", "clinic")
    assert "has changed" in manager.post(url, sent, follow=True).text
    assert Rating.objects.count() == 1


def test_the_published_study_is_spared_and_what_stays_is_named(frameworks, write):
    for slug in ("clinic", "paper"):
        load(write, slug)
    Study.objects.filter(slug="paper").update(source=Study.Source.PUBLISHED)
    load(write, "renumbered", FILE.replace(KEY, "17"))
    load(write, "clinic", f"{HEADER}{KEY},p-{WORD},[removed],Oh\n", "--replace")
    said = erase()
    assert KEY in ids("paper")
    assert (f"{KEY} in paper" in said, "17 in renumbered" in said) == (True, True)


def test_other_participants_answers_to_the_same_prompt_stay(frameworks, write):
    rows = "".join(f"{n},p{n},q1,{POST},Reply {n}\n" for n in range(3))
    load(write, "clinic", text := f"id,participant_id,prompt_id,post,reply\n{rows}")
    erase("0")
    load(write, "clinic", f"{text}3,p3,q1,{POST},Reply 3\n")
    assert ids("clinic") == ["1", "2", "3"]


def test_a_samples_weights_add_up_to_what_remains(frameworks):
    study = make.study_of({"r": [1] * 12})
    sample = samples.draw(study, "s", 6, "topic", 1)
    even = study.conversations.filter(key__in=[f"c{n}" for n in range(0, 12, 2)])
    erase(even.filter(drawn__isnull=False)[0].key, "made")
    erase(even.filter(drawn=None)[0].key, "made")
    erase(even.filter(drawn=None)[0].key, "made")
    sample.refresh_from_db()
    assert dict(sample.drawn.values_list("stratum", "chance")) == {"t0": 2 / 3, "t1": 3 / 6}
    assert samples.description(sample).startswith("5 of 9 conversations")
    assert list(samples.thin_coverage(sample)) == []


def test_an_open_raters_page_moves_on(study):
    client = make.rater(study)
    url = client.get("/rate/pilot/", follow=True).request["PATH_INFO"]
    sent = make.form(client, url, "333333")
    erase(Submission.objects.get().conversation.key, "pilot")
    assert client.post(url, sent, follow=True).status_code in (200, 404)
    assert not Rating.objects.exists()
    assert len(make.keep_rating(client, "pilot", lambda _: "333333")) == 7


def test_a_chat_goes_with_its_messages(frameworks, tmp_path, settings):
    settings.ATTUNE_HOME = tmp_path
    with serving(tmp_path):
        (ana := Person(chat_study(), "ana")).start()
        chat = ana.chat(WORD)
    erase(chat.key, "talk")
    assert tables_with(WORD) == []
