"""What an earlier import with the same headers does for a command, and in the preview."""

import shlex

import pytest

from frameworks.exchange.imports.undo import undo
from tests import make
from tests.admin.test_importing import press, upload
from tests.exchange.test_field_files import in_short, study_for

MAPPED = ["--column=Fall=conversation_id", "--column=Wer ist's=rater", "--column=Q1=empathy"]


@pytest.fixture
def s(frameworks):
    return study_for("")


@pytest.fixture
def load(s, write):
    return lambda content, *options, run=make.command: run(
        "import_ratings", write(content), "--study=s", *options
    )


def test_a_command_that_would_ask_uses_the_earlier_mapping_until_that_is_undone(s, load):
    load("Fall,Wer ist's,Q1\na,ana,4", *MAPPED)
    later = "Q1,Wer ist's,Fall\n2,ben,b"
    assert "Used the mapping of import" in load(later).said
    assert in_short(s) == {"ana": "aem4", "ben": "bem2"}
    for one in s.imports.all()[:2]:
        undo(one)
    assert "same headers" not in load(later, run=make.refusal)


def test_a_mapping_that_does_not_settle_everything_is_given_to_type(s, load):
    load("Fall,Wer ist's,Q1\na,ana,4", *MAPPED)
    later = "Fall,Wer ist's,Q1\na,ana,2"
    told = load(later, run=make.refusal).partition("had the same headers: ")[2]
    load(later, *shlex.split(told.splitlines()[0]), "--replace")
    assert in_short(s) == {"ana": "aem2"}


def test_an_earlier_import_never_changes_how_a_command_reads_a_file(s, load):
    load("id,rater,empathy\na,ana,2\nc,ana,3", "--leave-out=id=c", "--rater-name=ben=ana")
    load("id,rater,empathy\nc,ben,3")
    assert in_short(s) == {"ana": "aem2", "ben": "cem3"}


def test_after_a_shifted_file_both_command_and_preview_ask(s, load, manager):
    load("id,rater,empathy\na,ana,6\nb,ana,2", "--shift=-1")
    later = "id,rater,empathy\nc,ben,3"
    assert "--shift=0" in load(later, run=make.refusal)
    page = upload(manager, "ratings", later, slug="s")
    assert "Are these coded alike?" in page.text
    press(manager, press(manager, page, "update", shift="0"), "confirm")
    assert in_short(s)["ben"] == "cem3"


def test_the_preview_fills_in_the_mapping_and_the_encoding_of_the_same_headers(s, manager, write):
    def file(key, header="Nr,post,reply"):
        return f"{header}\n{key},Bugün işimi kaybettim.,Oh".encode("cp1254")

    options = "--study=s", "--encoding=cp1254", "--column=Nr=conversation_id"
    make.command("import_conversations", write(file("x")), *options)
    assert "--encoding" in make.refusal("import_conversations", write(file("y")), "--study=s")
    page = upload(manager, "conversations", file("y"), slug="s")
    assert "its mapping was filled in" in page.text
    press(manager, page, "confirm")
    assert make.texts(s)["y"][0]["text"] == "Bugün işimi kaybettim."
    other = upload(manager, "conversations", file("z", "id,post,reply"), slug="s")
    assert [field.name for field in other.context["form"].questions[0].fields] == ["encoding"]
