"""Where the published study may come from, and what happens when it is not whole."""

import shutil
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from threading import Thread

import pytest

from frameworks.models import Rating, Study
from tests import make

pytestmark = pytest.mark.usefixtures("frameworks")


@pytest.fixture
def folder(reference, tmp_path):
    copy = tmp_path / "zipped" / "replication-7134581"
    for file in (reference / "published").rglob("*.csv"):
        target = copy / file.relative_to(reference / "published")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(file.read_bytes())
    return copy


@pytest.fixture
def served(tmp_path, settings):
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    settings.ATTUNE_PUBLISHED_URL = f"http://127.0.0.1:{server.server_port}/study.zip"
    yield tmp_path
    server.shutdown()
    server.server_close()


def zipped(folder):
    return Path(shutil.make_archive(folder.parents[1] / "study", "zip", folder.parent))


@pytest.mark.slow
def test_the_admins_button_downloads_the_zip(folder, served, manager):
    zipped(folder)
    assert "8,812 ratings" in manager.post("/admin/published/", {"download": ""}, follow=True).text
    assert "Nothing changed" in make.command("load_published", "--download").said
    assert Rating.objects.count() == 8812


def test_a_failed_download_says_what_to_do(served):
    assert "load that zip" in make.refusal("load_published", "--download")
    (served / "study.zip").write_text("<html>Sign in to the Wi-Fi</html>")
    assert "not a zip" in make.refusal("load_published", "--download")


def test_missing_and_damaged_files_are_named_and_nothing_is_stored(folder):
    (folder / "annotations/epitome/gpt_ratings.csv").unlink()
    cut = folder / "annotations/lend_an_ear/expert3_ratings.csv"
    cut.write_bytes(cut.read_bytes()[:-40])
    for source in (folder, zipped(folder)):
        message = make.refusal("load_published", source)
        assert "annotations/epitome/gpt_ratings.csv: it is missing" in message
        assert "annotations/lend_an_ear/expert3_ratings.csv: it is damaged" in message
    assert not Study.objects.exists()


@pytest.mark.slow
def test_a_damaged_survey_undoes_the_studies_before_it(folder):
    survey = folder / "original_data/perceived_empathy_self_ratings.csv"
    survey.write_bytes(survey.read_bytes()[:9000])
    assert "perceived_empathy_self_ratings.csv: it is damaged" in make.refusal(
        "load_published", folder
    )
    assert not Study.objects.exists()


def test_a_labs_own_study_is_not_taken_over(folder):
    make.study("epitome")
    assert "Your own study epitome" in make.refusal("load_published", folder)


def test_another_folder_is_refused(tmp_path):
    assert "not the published study" in make.refusal("load_published", tmp_path)
