"""Starting Attune as a user does, and what a process loads as it starts."""

import subprocess
import sys
import zipfile
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest

from tests.sites import ROOT, Site

pytestmark = pytest.mark.slow

THREADS = """
import scipy.linalg, sklearn.linear_model, threadpoolctl
print(sorted({(one["user_api"], one["num_threads"]) for one in threadpoolctl.threadpool_info()}))
"""


def fetch(url):
    with urlopen(url) as response:
        return response.read().decode()


def test_the_wheel_starts_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    # Run from the folder that the wheel was unpacked in, Python finds that copy first.
    launch = "import annotation_site.cli as c; assert c.__file__.startswith(%r); c.main()"
    site = Site(tmp_path / "home", (sys.executable, "-c", launch % str(tmp_path)))
    with site.serving():
        assert site.url.startswith("http://127.0.0.1:")
        assert str(site.home) in site.said
        assert fetch(f"{site.url}/healthz") == "ok"
        assert "Create the first admin" in fetch(site.first_link)
        assert "--accent" in fetch(f"{site.url}/static/css/attune.css")
        with pytest.raises(HTTPError) as missing:
            fetch(f"{site.url}/nowhere")
        assert "DEBUG" not in missing.value.read().decode()
        assert site.run("invite", "--study", "demo_lend_an_ear", "--rater", "a").stdout.startswith(
            site.url
        )
        busy = site.run("start", "--port", site.url.rpartition(":")[2], "--no-browser", check=False)
        assert "choose another --port" in busy.stderr
    assert site.process.returncode == 0
    if sys.platform != "win32":
        assert (
            site.home.stat().st_mode & 0o77,
            (site.home / "secret_key").stat().st_mode & 0o77,
        ) == (0, 0)


def test_a_command_works_on_an_empty_home_and_refuses_plainly(tmp_path):
    result = Site(tmp_path / "home").run("report", "gold", "--study", "nope", check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert "There is no study “nope”" in result.stderr
    assert "Traceback" not in result.stderr


def test_serving_and_rating_load_no_heavy_library():
    script = (
        "import sys, annotation_site.wsgi, annotation_site.urls, "
        "frameworks.management.commands.start, frameworks.management.commands.worker;"
        "print(*{'numpy', 'pandas', 'scipy', 'sklearn', 'vl_convert'} & sys.modules.keys())"
    )
    assert (
        subprocess.run(
            [sys.executable, "-c", script], cwd=ROOT, capture_output=True, check=True
        ).stdout.strip()
        == b""
    )


def test_blas_and_openmp_have_one_thread_whatever_the_environment_says(tmp_path):
    site = Site(tmp_path / "home", env={"OPENBLAS_NUM_THREADS": "4", "OMP_NUM_THREADS": "4"})
    said = site.run("shell", "--no-imports", "-c", THREADS).stdout
    assert said.strip() == "[('blas', 1), ('openmp', 1)]"
