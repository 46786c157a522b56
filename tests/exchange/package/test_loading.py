"""Loading a package is an import: all or nothing, within limits, and mindful of erasures."""

import json

import pytest
from django.contrib.auth.models import User

from frameworks.accounts.erasure import erase_identity
from frameworks.models import Framework, Rater, Study
from frameworks.studies import withdrawal
from frameworks.studies.frameworks import files as framework_files
from frameworks.studies.setup import delete_study
from tests import make
from tests.api.calling import Api, failure
from tests.exchange.package import steps

PACKAGE = make.INPUTS / "packages/format_1.zip"
CHATS = make.INPUTS / "packages/format_1_chats.zip"


@pytest.fixture
def files(frameworks):
    return steps.files_in(PACKAGE)


def test_a_folder_that_was_zipped_again_loads(files, tmp_path):
    extra = {"../__MACOSX/._package.json": "x", ".DS_Store": "x", "README.md": "Edited."}
    path = steps.zipped(tmp_path / "again.zip", files | extra, "Downloads/pilot/")
    assert (
        "Would load pilot: 12 conversations" in make.command("load_study", path, "--dry-run").said
    )
    assert not Study.objects.exists()
    make.command("load_study", path)
    assert make.stored(Study.objects.get())["001", "w1", "validating_emotions"] == 4.67
    assert "already a study called pilot" in make.refusal("load_study", path)
    run = Study.objects.get().imports.get()
    assert "delete the study" in make.refusal("undo_import", run.pk, "--study=pilot")


@pytest.mark.parametrize(
    ("name", "old", "new", "with_checksums", "said"),
    [
        ("package.json", '"format": 1', '"format": 3', False, "newer Attune"),
        ("package.json", "{", "", False, "package.json is damaged"),
        ("package.json", "data/raters", "data/people", False, "it lacks “data/people.csv”"),
        ("package.json", "data/pools", "data/ratings", False, "package.json changed after"),
        ("data/ratings.csv", "4.67", "4.68", False, "data/ratings.csv changed after the export"),
        ("data/ratings.csv", "4.67", "6", True, "has 6 for validating_emotions"),
        ("data/ratings.csv", "4.67", "nan", True, "the column value cannot hold “nan”"),
        ("data/ratings.csv", ",w1,", ",w9,", True, "which the package lacks"),
        ("data/ratings.csv", "value", "score", True, "no package has the column “score”"),
        ("data/ratings.csv", ",0,2.0", ",999,2.0", True, "at turn 999"),
        ("data/adjudications.csv", "3.0", "99", True, "has 99 for validating_emotions"),
        ("data/sample_conversations.csv", "0.5", "7", True, "the column chance cannot hold"),
        ("data/studies.csv", ",0.1,", ",-5,", True, "the column margin cannot hold"),
        ("data/pool_members.csv", "w1", "pool", True, "which no pool can hold"),
        ("data/raters.csv", "crowd", "robot", True, "the column kind cannot hold"),
        ("data/raters.csv", ",w1,", ",w2,", True, "contradict each other"),
        ("data/conversations.csv", "seeker", "user", True, "the column turns cannot hold"),
        ("data/gold_sets.csv", "True", "True,1", True, "rows of one length"),
    ],
)
def test_a_bad_package_is_refused_whole(files, tmp_path, name, old, new, with_checksums, said):
    assert old in files[name]
    changed = files | {name: files[name].replace(old, new)}
    path = steps.zipped(tmp_path / "bad.zip", changed, with_checksums=with_checksums)
    assert said in make.refusal("load_study", path)
    assert not Study.objects.exists()


def test_other_files_and_the_limits_of_an_import_are_refused(files, tmp_path, write, settings):
    assert "is damaged" in make.refusal("load_study", write(PACKAGE.read_bytes()[:-99], "a.zip"))
    other = steps.zipped(tmp_path / "other.zip", {"a.csv": "a"})
    assert "not a replication package" in make.refusal("load_study", other)
    settings.ATTUNE_MAX_TURNS = 1
    assert "ATTUNE_MAX_TURNS" in make.refusal("load_study", PACKAGE)
    settings.ATTUNE_MAX_UNPACKED_MB = 0
    assert "ATTUNE_MAX_UNPACKED_MB" in make.refusal("load_study", PACKAGE)


def test_a_different_framework_of_the_same_key_is_left_alone(frameworks):
    own = Framework.objects.get(key="lend_an_ear")
    own.dimensions.update(higher_is_worse=True)
    before = framework_files.document_of(own)
    for slug in ("first", "second"):
        assert "as lend_an_ear_2" in make.command("load_study", PACKAGE, "--study", slug).said
        assert Study.objects.get(slug=slug).framework.key == "lend_an_ear_2"
    assert framework_files.document_of(own) == before


@pytest.mark.parametrize("is_loaded_first", [True, False])
def test_withdrawals_and_erasures_hold_in_a_copy(frameworks, tmp_path, is_loaded_first):
    make.command("load_study", PACKAGE)
    pilot = Study.objects.get()
    pilot.raters.filter(name="w1").update(name="Zelda Quux")
    pilot.gold_sets.update(name="Zelda Quux panel")
    pilot.raters.get(name="e1").submissions.update(comment="Zelda Quux disagrees")
    path = steps.export(tmp_path, "pilot")
    if is_loaded_first:
        make.command("load_study", path, "--study=copy")
    withdrawal.withdraw(zelda := pilot.raters.get(name="Zelda Quux"), keep_ratings=False)
    assert "Zelda" not in str(steps.files_in(steps.export(tmp_path, "pilot")))
    erase_identity(zelda, None)
    erase_identity(pilot.raters.get(name="live"), None, comments=True)
    withdrawal.withdraw(pilot.raters.get(name="w2"), keep_ratings=True)
    delete_study(pilot)
    if not is_loaded_first:
        said = make.command("load_study", path, "--study=copy").said
        assert ("stay withdrawn" in said, "stay erased" in said) == (True, True)

    left = Rater.objects.exclude(withdrawn_at=None)
    assert [(one.name[:6], one.forbids_use) for one in left] == [("erased", True), ("w2", False)]
    held = str(steps.files_in(steps.export(tmp_path, "copy")))
    assert not any(word in held for word in ("Zelda", ",live,", "second thoughts"))


def test_a_participant_who_leaves_with_everything_leaves_a_copy_too(frameworks, tmp_path):
    make.command("load_study", CHATS)
    make.command("load_study", steps.export(tmp_path, "talk", "--pseudonyms"), "--study=copy")
    withdrawal.leave_with_everything(Rater.objects.get(study__slug="talk"))
    copy = Rater.objects.get(study__slug="copy")
    assert (copy.forbids_use, copy.responses.count(), copy.study.conversations.count()) == (
        True,
        0,
        0,
    )


def test_answers_can_be_left_out_and_must_fit_their_questions(frameworks, tmp_path):
    make.command("load_study", CHATS)
    files = steps.files_in(steps.export(tmp_path, "talk", "--fields=mood"))
    answers = [json.loads(row["answers"]) for row in make.records(files["data/answers.csv"])]
    assert answers == [{}, {"mood": 3}, {}]
    assert "These fields are unchanged: system." in files["README.md"]
    for wrong in ('nope"": 3', 'mood"": 99'):
        changed = {"data/answers.csv": files["data/answers.csv"].replace('mood"": 3', wrong)}
        path = steps.zipped(tmp_path / "bad.zip", files | changed, with_checksums=True)
        assert "its questionnaire cannot take" in make.refusal("load_study", path, "--study=bad")


@pytest.mark.parametrize("options", [(), ("--pseudonyms", "--without-texts")])
def test_a_withdrawn_chat_does_not_come_back(frameworks, tmp_path, options):
    make.command("load_study", CHATS)
    path = steps.export(tmp_path, "talk", *options)
    withdrawal.withdraw_chats(person := Rater.objects.get(), person.chats.all())
    assert "1 conversation" in make.command("load_study", path, "--study=copy").said
    assert not Study.objects.get(slug="copy").conversations.exists()
    assert "rained" not in make.command("export", "--layout=messages").out


def test_withdrawing_a_chat_without_text_erases_no_other_blank_conversation(frameworks, tmp_path):
    make.command("load_study", CHATS)
    make.command("load_study", steps.export(tmp_path, "talk", "--without-texts"), "--study=blank")
    blank, other = Study.objects.get(slug="blank"), make.study()
    other.conversations.update(turns=blank.conversations.get().turns)
    count = other.conversations.count()
    withdrawal.withdraw_chats(person := blank.raters.get(), person.chats.all())
    assert other.conversations.count() == count


def test_the_api_loads_and_exports_a_package(frameworks, tmp_path):
    api, body = Api.of(User.objects.create_superuser("chief")), PACKAGE.read_bytes()
    assert api.post("packages", body, "application/zip", dry_run=True).json()["study"] == "pilot"
    assert api.post("packages", body, "application/zip", study="mine").json()["study"] == "mine"
    assert "already" in failure(api.post("packages", body, study="mine"), 409)["detail"]
    assert "damaged" in json.dumps(failure(api.post("packages", b"x"), 422))
    response = api.get("exports/study", study="mine", without_texts=True, fields="topic")
    assert response["Content-Type"] == "application/zip"
    (path := tmp_path / "got.zip").write_bytes(response.getvalue())
    conversations = steps.files_in(path)["data/conversations.csv"]
    assert [word in conversations for word in ("topic", "age", "Trouble")] == [True, False, False]
