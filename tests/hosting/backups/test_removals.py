"""What was withdrawn, erased or revoked stays so, through restores and in the data folder."""

import os
import subprocess
import time
import zipfile
from contextlib import closing

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.db.backends.sqlite3.base import Database
from django.test import Client

from frameworks.accounts import api_tokens, erasure, invitations, passwords, roles
from frameworks.admin.tags import copies_holding
from frameworks.hosting import upgrade
from frameworks.hosting.maintenance import clear_expired
from frameworks.models import (
    ApiToken,
    Chat,
    ChatReply,
    CrowdLink,
    GenerationRun,
    MeasuringRun,
    Rater,
    Removal,
    Study,
    rating_writes,
)
from frameworks.models.database import wiping
from frameworks.rating.crowd import links
from frameworks.studies import rater_status, raters, withdrawal
from frameworks.studies.setup import update_study
from tests import make
from tests.admin.test_importing import upload
from tests.api.calling import Api
from tests.hosting.backups import looking
from tests.llm.endpoint import serving, streamed
from tests.rating.chats.steps import Person, chat_study
from tests.rating.chats.test_withdrawing import tables_with

pytestmark = pytest.mark.slow

WORDS = "quetzalcoatl"
DAY = 24 * 3600


@pytest.fixture
def talk(site, request, monkeypatch):
    """A site with a manager, on which Ana has had one chat. SQLite overwrites nothing unasked."""
    connect = Database.connect

    def without_secure_delete(*arguments, **options):
        made = connect(*arguments, **options)
        made.execute("PRAGMA secure_delete=OFF")
        return made

    monkeypatch.setattr(Database, "connect", without_secure_delete)
    home = site("a", getattr(request, "param", "sqlite"))
    with serving(home) as endpoint:
        endpoint.behave = lambda _: streamed("That sounds ", "hard.")
        ana = Person(chat_study(), "ana")
        ana.start()
        ana.chat(f"I dream of {WORDS}")
        ana.manager = Client()
        ana.manager.force_login(User.objects.create_superuser("boss"))
        yield ana


@pytest.fixture
def backup(tmp_path):
    def backup(name="backup.zip"):
        make.command("backup", tmp_path / name)
        return tmp_path / name

    return backup


def restore(path):
    return make.command("restore", path, "--replace").said


def test_a_restore_widens_no_limit_on_endpoints(talk, backup):
    make.command("create_study", "copy", "--framework", "epitome", "--conversations-from", "talk")
    before = backup()
    make.command("endpoints", "--study", "talk", "--none")
    restore(before)
    assert [one.endpoints for one in Study.objects.all()] == [[], []]


def withdraw(person):
    return person.page("chats/1/review/").press("Yes, delete it")


def files_with(words, home):
    def content(path):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    # Closing a file of the database in this process would release SQLite's locks on it.
    found = subprocess.run(["grep", "-rla", words, home], capture_output=True, text=True).stdout
    found = found.splitlines()
    found += [path for path in home.rglob("*.zip") if words.encode() in content(path)]
    return {os.path.relpath(path, home) for path in found}


def age(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


@pytest.mark.parametrize("talk", ["sqlite", "postgresql"], indirect=True)
def test_a_restore_keeps_later_withdrawals_erasures_and_revocations(talk, backup):
    study, boss = talk.rater.study, User.objects.get(username="boss")
    make.command("create_study", "copy", "--framework", "epitome", "--conversations-from", "talk")
    leaver, expert, cut_off = (make.rater(study, name) for name in ("zebedee", "eve", "cut"))
    make.keep_rating(expert, "talk", lambda _: "333333")
    unused, removed = (invitations.invite_rater(study, name) for name in ("unused", "removed"))
    links.save_link(study, cap=5)
    leaked = CrowdLink.objects.get().token
    kept, revoked = (Api(api_tokens.issue(boss, name)) for name in ("kept", "revoked"))
    gone, demoted = (User.objects.create_superuser(name) for name in ("gone", "demoted"))
    monday = backup()

    withdraw(talk)
    erasure.erase_identity(study.raters.get(name="zebedee"), boss)
    pseudonym = Rater.objects.exclude(erased_at=None).get().name
    withdrawal.withdraw(study.raters.get(name="eve"), keep_ratings=False)
    invitations.withdraw_access(study.raters.get(name="cut"))
    invitations.revoke(rater=study.raters.get(name="unused"))
    raters.remove_rater(study.raters.get(name="removed"))
    links.replace_token(CrowdLink.objects.get())
    replacement = CrowdLink.objects.get().token
    api_tokens.revoke(ApiToken.objects.get(name="revoked"))
    roles.set_role(gone, None)
    roles.set_role(demoted, "analyst")
    new = dict.fromkeys(["new_password1", "new_password2"], "another-tulip-7")
    expert.post("/password/", {"old_password": make.PASSWORD} | new)

    assert "since the backup stays so" in restore(monday)
    assert tables_with(WORDS) == tables_with("zebedee") == []
    assert Chat.objects.get().withdrawn_at
    assert Rater.objects.exclude(erased_at=None).get().name == pseudonym
    eve = Rater.objects.get(name="eve")
    assert (bool(eve.withdrawn_at), eve.forbids_use, eve.is_counted) == (True, True, False)
    assert Rater.objects.get(name="cut").user is None
    assert [Client().get(f"/join/{one}/").status_code for one in (unused, removed)] == [410, 410]
    assert CrowdLink.objects.get().token == replacement != leaked
    assert [api.get("studies").status_code for api in (kept, revoked)] == [200, 401]
    staff = {user.username: roles.role_of(user) for user in User.objects.filter(is_staff=True)}
    assert staff == {"boss": "manager", "demoted": "analyst"}
    assert not Client().login(username="eve", password=make.PASSWORD)
    assert Client().login(username="eve", password="another-tulip-7")
    assert leaver.get("/rate/talk/").status_code == cut_off.get("/rate/talk/").status_code == 302


def test_the_record_outlasts_a_restore_of_a_backup_from_before_the_chat(talk, backup):
    early = backup("early.zip")
    talk.start()
    talk.chat("A second secret")
    update_study(talk.rater.study, state="closed")
    late = backup("late.zip")
    talk.client.post(talk.home + "withdraw/", {"ratings": "drop"})
    restore(early)
    restore(late)
    assert tables_with("second secret") == tables_with(WORDS) == []
    assert not Rater.objects.get().responses.exists()
    assert Study.objects.get().state == "closed"


def test_what_was_given_back_is_not_taken_away_again(talk, backup):
    boss, ben = User.objects.get(username="boss"), User.objects.create_superuser("ben")
    monday = backup()
    roles.set_role(ben, None)
    roles.set_role(ben, "manager")
    withdrawal.withdraw(talk.rater, keep_ratings=False)
    rater_status.let_back(talk.rater, boss)
    rater_status.reinstate(talk.rater, boss, rater_agrees=True)
    restore(monday)
    assert User.objects.get(username="ben").is_superuser
    assert (Rater.objects.get().withdrawn_at, Rater.objects.get().is_counted) == (None, True)


def test_a_removal_never_falls_on_someone_who_got_the_same_number_after_a_restore(talk, backup):
    study, empty = talk.rater.study, backup("empty.zip")
    make.rater(study, "first")
    with_first = backup("first.zip")
    restore(empty)
    make.rater(study := Study.objects.get(), "second")
    erasure.erase_identity(study.raters.get(name="second"), User.objects.get(username="boss"))
    restore(with_first)
    assert Rater.objects.get(name="first").user.username == "first"


def test_a_deleted_study_comes_back_without_what_was_withdrawn(talk, backup):
    talk.start()
    talk.chat("This one stays")
    monday = backup()
    withdraw(talk)
    rating_writes.erase_study(talk.rater.study)
    restore(monday)
    assert tables_with(WORDS) == []
    assert Study.objects.get().conversations.get().turns[0]["text"] == "This one stays"


def test_an_empty_site_says_what_it_cannot_know(talk, backup, site):
    monday = backup()
    assert "cannot know" not in restore(monday)
    site("b")
    assert "cannot know what happened after the backup" in make.command("restore", monday).said


def test_what_an_earlier_release_removed_stays_removed(site):
    site("a", kept="0.2.0", ready=False)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE frameworks_apitoken SET revoked_at = created_at")
        cursor.execute(
            "UPDATE frameworks_chat SET withdrawn_at = started_at WHERE id = "
            "(SELECT min(id) FROM frameworks_chat WHERE conversation_id IS NOT NULL)"
        )
        cursor.execute(
            "UPDATE frameworks_rater SET erased_at = '2026-01-01', name = 'x' WHERE name = 'e1'"
        )
    upgrade.prepare()
    withdrawn = list(Chat.objects.exclude(withdrawn_at=None).values_list("key", flat=True))
    restore(looking.KEPT / "0.2.0" / "backup.zip")
    assert {token.state for token in ApiToken.objects.all()} == {"revoked"}
    assert withdrawn
    assert not Chat.objects.filter(key__in=withdrawn, messages__isnull=False).exists()
    assert not Rater.objects.filter(name="e1").exists()


def test_no_run_starts_again_by_itself_after_a_restore(site, backup):
    site("a", kept="0.2.0")
    for model in (GenerationRun, MeasuringRun):
        assert model.objects.update(state="running")
    assert ChatReply.objects.filter(state="done").update(state="waiting")
    restore(backup())
    for model in (GenerationRun, MeasuringRun, ChatReply):
        assert not model.objects.filter(state__in=model.BUSY).exists()


def test_withdrawn_words_are_in_no_file_but_the_backups_that_the_pages_name(talk, backup, settings):
    home = settings.ATTUNE_HOME
    restore(backup())
    talk.client.force_login(User.objects.get(username="ana"))
    talk.manager.force_login(User.objects.get(username="boss"))
    make.command("create_study", "other", "--framework", "epitome")
    exported = make.command("export", "--study", "talk", "--layout", "conversations").out
    upload(talk.manager, "conversations", exported, slug="other")
    assert {"attune.sqlite3"} < files_with(WORDS, home)

    told = withdraw(talk).text
    (copy,) = files_with(WORDS, home)
    assert copy.startswith("backups/before-restore-")
    for page in ("participants/", f"raters/{talk.rater.pk}/status/"):
        assert copy in talk.manager.get(f"/admin/studies/talk/{page}").text
    assert copy in told

    restore(backup("later.zip"))  # This makes a newer safety copy, after the withdrawal.
    age(home / copy, 31)
    clear_expired()
    assert files_with(WORDS, home) == set()


def test_a_copy_is_named_that_was_made_before_the_site_learnt_of_a_withdrawal(talk, backup, site):
    monday = backup("monday.zip")
    withdraw(talk)
    tuesday = backup("tuesday.zip")
    home = site("b", ready=False)
    make.command("restore", monday)
    restore(tuesday)
    named = {f"backups/{one.path.name}" for one in copies_holding(Study.objects.get())}
    assert files_with(WORDS, home) == named != set()


def test_a_restore_names_whoever_it_leaves_without_a_password(talk, backup):
    early, carl = backup("early.zip"), User.objects.create_superuser("carl", password="leaked")
    late = backup("late.zip")
    passwords.note_change(carl)
    restore(early)
    assert "The password of carl changed" in restore(late)
    assert not Client().login(username="carl", password="leaked")


def test_a_long_read_only_puts_the_wiping_off(talk, settings):
    with closing(connection.copy()) as reader, reader.cursor() as cursor:
        cursor.execute("BEGIN")
        cursor.execute("SELECT count(*) FROM frameworks_message").fetchall()
        withdraw(talk)
        assert files_with(WORDS, settings.ATTUNE_HOME)
    wiping.wipe_if_due()
    assert files_with(WORDS, settings.ATTUNE_HOME) == set()
    assert not Removal.objects.filter(is_wiped=False).exists()


def test_a_large_database_is_rewritten_only_once_nobody_is_at_work(talk, settings, monkeypatch):
    monkeypatch.setattr(wiping, "_SMALL_BYTES", 0)
    withdraw(talk)
    wiping.wipe_if_due()
    assert files_with(WORDS, settings.ATTUNE_HOME) == set()
    assert Removal.objects.filter(is_wiped=False).exists()
    age(settings.ATTUNE_HOME / "attune.sqlite3", 1)
    wiping.wipe_if_due()
    assert not Removal.objects.filter(is_wiped=False).exists()


def test_automatic_copies_expire_except_the_newest(site):
    folder = site("a") / "backups"
    (folder / ".attune-partial-x").mkdir(parents=True)
    age(folder / ".attune-partial-x", 2)
    days = {
        "before-frameworks-0008_repeats_and_contact-10.sqlite3": 90,
        "before-restore-20260101-120000-000001.zip": 60,
        "before-restore-20260201-120000-000001.zip": 40,
        "before-the-pilot.zip": 400,
    }
    for name, old in days.items():
        (folder / name).touch()
        age(folder / name, old)
    clear_expired()
    assert sorted(path.name for path in folder.iterdir()) == list(days)[2:]
