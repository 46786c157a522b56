import gettext
import os
import re
import shutil
import subprocess
from contextlib import chdir

import pytest
from django.core.management import call_command
from django.utils import translation

from frameworks.studies.setup import update_study
from tests import make
from tests.sites import ROOT

CATALOGUE = "annotation_site/locale/ar/LC_MESSAGES/django"


@pytest.fixture(autouse=True)
def back_to_english():
    yield
    translation.deactivate()


def test_every_sentence_is_translated_and_compiled(tmp_path, settings):
    if not shutil.which("xgettext"):
        pytest.skip("GNU gettext is not installed")
    for folder in ("annotation_site", "frameworks", "templates"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    settings.LOCALE_PATHS = [tmp_path / "annotation_site/locale"]
    with chdir(tmp_path):
        call_command("makemessages", locale=["ar"], no_obsolete=True, verbosity=0)
    command = ["msgfmt", "--check", "--statistics", "-o", "fresh.mo", f"{CATALOGUE}.po"]
    said = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"LC_ALL": "C"}, capture_output=True, text=True
    ).stderr
    assert re.fullmatch(r"\d+ translated messages.\n", said), "Run make messages, and translate"

    def sentences(path):
        with path.open("rb") as file:
            return {k: v for k, v in gettext.GNUTranslations(file)._catalog.items() if k}

    assert sentences(tmp_path / "fresh.mo") == sentences(ROOT / f"{CATALOGUE}.mo")


def test_a_raters_pages_are_mirrored_and_have_no_english_of_ours(frameworks, write):
    make.command("create_study", "s", "--framework", "aeconvs")
    make.command("import_conversations", write("id,post,reply\n1,سلام,أهلًا"), "--study", "s")
    study = make.Study.objects.get()
    update_study(study, name="دراسة", consent="نص", quotes="required")
    client = make.rater(study, "مقيم")
    client.post("/language/", {"language": "ar"})
    pages = [client.get("/rate/s/consent/")]
    client.post("/rate/s/consent/", {"text": pages[0].context["mark"]})
    pages += [client.get(f"/rate/s/{page}/") for page in ("1", "progress", "withdraw")]
    pages += [client.get("/"), client.get("/password/"), make.send(client, "/rate/s/1/")]
    for page in pages:
        assert '<html lang="ar" dir="rtl">' in page.text
        text = re.sub(r"(?s)<(script|kbd)\b.*?</\1>|<[^>]*>", " ", page.text)
        assert set(re.findall(r"[A-Za-z]{2,}", text)) <= {"Attune", "English"}


def test_the_admin_stays_english_and_a_skip_is_stored_in_it(study, manager):
    assert 'lang="en" dir="ltr"' in manager.get("/admin/", headers={"Accept-Language": "ar"}).text
    client = make.rater(study)
    page = client.get("/rate/pilot/1/", headers={"Accept-Language": "ar-EG"}).text
    assert 'value="It is too upsetting"> المحادثة مؤلمة جدًا' in page
