"""No import brings back a withdrawn chat."""

import pytest

from frameworks.accounts.erasure import erase_identity
from frameworks.models import Context, Conversation, Response
from frameworks.studies.setup import create_study
from tests import make
from tests.admin.test_importing import press, upload
from tests.exchange.resources import steps as resources
from tests.rating.chats.steps import Person, tables_with


def exported(layout):
    return make.command("export", "--study", "talk", "--layout", layout).out


def withdraw(person):
    person.page("chats/1/review/").press("Yes, delete it")


@pytest.fixture
def chat(person):
    """The first of Ana's two chats. There is an empty study, `other`."""
    chat = person.chat("Hush")
    person.start()
    person.chat("This stays")
    create_study("other", "lend_an_ear")
    return chat


def test_an_upload_that_waits_at_its_preview_is_discarded(person, chat, manager):
    file = exported("conversations")
    preview = upload(manager, "conversations", file, slug="other")
    assert "Hush" in preview.text
    withdraw(person)
    assert tables_with("Hush") == []
    told = press(manager, preview, "confirm").text
    assert ("Hush" in told, "upload it again" in told) == (False, True)

    again = upload(manager, "conversations", file, slug="other")
    assert ("Hush" in again.text, "Left out 1 erased conversation" in again.text) == (False, True)
    assert "1 conversation: 1 new" in press(manager, again, "confirm").text
    assert tables_with("Hush") == []


@pytest.mark.parametrize("command", ["import_conversations", "import_contexts"])
@pytest.mark.parametrize("is_imported_first", [True, False])
def test_a_chat_is_left_out_or_taken_out(person, chat, write, command, is_imported_first):
    file = write(exported("conversations").replace("Hush", "Hush reworded"))
    if is_imported_first:
        make.command(command, file, "--study", "other")
    withdraw(person)
    assert "Left out 1 erased conversation" in make.command(command, file, "--study", "other").said
    assert tables_with("Hush") == []
    stored = Context if command == "import_contexts" else Conversation
    assert stored.objects.filter(study__slug="other").count() == 1


def test_its_words_are_known_under_another_id_but_anothers_chat_is_not_it(
    person, chat, study, write
):
    twin = Person(study, "ben")
    twin.start()
    same_words = twin.chat("Hush")
    file = write(exported("conversations").replace(chat.key, "renamed"))
    make.command("import_conversations", file, "--study", "other")
    withdraw(person)
    make.command("import_conversations", file, "--study", "other")
    left = [one.key for one in Conversation.objects.all() if one.turns[0]["text"] == "Hush"]
    assert left == [same_words.key] * 2


def test_no_undo_brings_back_a_copy_that_was_overwritten(person, chat, write):
    file = exported("conversations")
    make.command("import_conversations", write(file), "--study", "other")
    redacted = write(file.replace("Hush", "[removed]"))
    make.command("import_conversations", redacted, "--study", "other", "--replace")
    withdraw(person)
    assert tables_with("Hush") == []


def test_files_about_the_chat_are_imported_without_it(person, chat, manager, write):
    ratings, answers = exported("long"), resources.export(manager, "answers", study="talk")
    make.command("import_conversations", write(exported("conversations")), "--study", "other")
    withdraw(person)
    said = make.command(
        "import_ratings", write(ratings), "--study", "other", "--from-study", "talk"
    )
    assert "left out 6 erased conversation's ratings" in said.said
    said = make.command("import_measurements", write(f"id,m\n{chat.key},1\n"), "--study", "talk")
    assert "erased conversation" in said.said
    assert "This chat was withdrawn" in resources.preview(manager, "answers", answers, "talk").text

    person.page("withdraw/").press("Withdraw", ratings="drop")
    page = resources.preview(manager, "answers", answers, "talk")
    assert ("Their answers were deleted" in page.text, 'name="confirm"' in page.text) == (
        True,
        False,
    )
    assert not Response.objects.exists()


def test_an_erased_name_does_not_follow_the_studys_export_into_another(person, chat, write):
    ratings = write(exported("long"), "ratings.csv")
    make.command("import_conversations", write(exported("conversations")), "--study", "other")
    erase_identity(person.rater, None)
    said = make.refusal("import_ratings", ratings, "--study", "other", "--from-study", "talk")
    assert "no ratings, once 12 erased rater's ratings are left out" in said
