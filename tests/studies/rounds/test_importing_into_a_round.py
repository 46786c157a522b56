"""Rounds know a conversation by its id, so an import into a later round must respect that."""

from frameworks.studies.setup import update_study
from tests import make
from tests.studies.rounds.steps import make_example, next_round


def test_an_earlier_rounds_id_is_not_taken_by_another_text(first, write):
    update_study(first, state="closed")
    second = next_round("--fresh", 0)
    file = write("id,post,reply\nc0,Another trouble,Oh\nnew,Sad,Oh")
    said = make.refusal("import_conversations", file, "--study", "second")
    assert "“c0” is another conversation in an earlier round" in said
    assert not second.conversations.exists()


def test_an_example_that_is_imported_again_is_given_to_nobody(first, manager, write):
    make_example(manager, first.conversations.get(key="c0"))
    second = next_round("--fresh", 0)
    file = write("id,post,reply\nc0,Trouble 0,word\nnew,Sad,Oh")
    make.command("import_conversations", file, "--study", "second")
    given = make.keep_rating(make.rater(second), "second", lambda _: "111111")
    assert [one.conversation.key for one in given] == ["new"]
