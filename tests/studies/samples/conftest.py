import pytest

from frameworks.models import Study
from frameworks.studies.setup import create_study
from tests import make
from tests.shared_rows import build_once


@pytest.fixture
def bots(frameworks, write):
    """Conversations c0 to c39. Every fourth is from the system B, and the rest are from A."""
    texts = "".join(f"c{n},{'A' if n % 4 else 'B'},Trouble {n},Sorry\n" for n in range(40))

    def build():
        create_study("s", "lend_an_ear")
        file = write(f"id,system,post,reply\n{texts}")
        make.command("import_conversations", file, "--study", "s")

    build_once("bots", build)
    return Study.objects.get(slug="s")


@pytest.fixture
def draw(bots):
    def draw(size, *options, name="main", run=make.command):
        return run("sample", "--study", "s", "--name", name, "--size", size, *options)

    return draw
