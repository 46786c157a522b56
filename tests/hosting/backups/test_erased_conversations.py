"""An erased conversation stays so, in the data folder and through a restore."""

import pytest
from django.contrib.auth.models import User
from django.test import Client

from frameworks.models import Study, rating_writes
from frameworks.studies.frameworks.files import load_built_in
from tests import make
from tests.admin.test_importing import upload
from tests.hosting.backups.test_removals import files_with, restore
from tests.studies.test_erasing import FILE, KEY, POST, WORD, erase, ids, load, plant

pytestmark = pytest.mark.slow


def test_its_words_are_in_no_file_but_the_backups_that_the_page_names(site, write, tmp_path):
    home = site("a")
    load_built_in()
    one = plant(write, home).conversations.get(key=KEY)
    make.command("backup", backup := tmp_path / "monday.zip")
    restore(backup)
    (boss := Client()).force_login(User.objects.get(username="boss"))
    upload(boss, "conversations", FILE, slug="same")
    page = boss.get(f"/admin/studies/clinic/conversations/{one.pk}/erase/").text
    rating_writes.erase_study(Study.objects.get(slug="copy"))
    assert {"attune.sqlite3"} < files_with(WORD, home)

    said = erase(KEY, "clinic", "--all-of-participant")
    (named,) = files_with(WORD, home)
    assert (named in page, named in said) == (True, True)

    restore(backup)  # It has the copy that was deleted before the erasure.
    assert files_with(WORD, home) == {named}
    assert ids("copy") == ["b", "b_bot", "c", "c_bot"]


def test_a_restore_takes_no_reply_that_the_erasure_left(site, write, tmp_path):
    site("a")
    load_built_in()
    header = "id,participant_id,prompt_id,post,reply\n"
    load(write, "clinic", f"{header}first,p1,q1,{POST},Oh\nbot,,q1,{POST},There\n")
    make.command("backup", backup := tmp_path / "monday.zip")
    load(write, "clinic", f"{header}second,p2,q1,{POST},Why\n")
    erase("first")
    assert ids("clinic") == ["bot", "second"]
    restore(backup)
    assert ids("clinic") == ["bot"]
