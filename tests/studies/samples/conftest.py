import pytest

from frameworks.studies.setup import create_study
from tests import make


@pytest.fixture
def bots(frameworks, write):
    """Conversations c0 to c39. Every fourth is from the system B, and the rest are from A."""
    study = create_study("s", "lend_an_ear")
    texts = "".join(f"c{n},{'A' if n % 4 else 'B'},Trouble {n},Sorry\n" for n in range(40))
    make.command("import_conversations", write(f"id,system,post,reply\n{texts}"), "--study", "s")
    study.refresh_from_db()
    return study


@pytest.fixture
def draw(bots):
    def draw(size, *options, name="main", run=make.command):
        return run("sample", "--study", "s", "--name", name, "--size", size, *options)

    return draw
