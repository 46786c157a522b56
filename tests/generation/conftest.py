import pytest

from frameworks.studies.setup import create_study
from tests import make
from tests.judges.conftest import endpoint  # noqa: F401
from tests.llm.endpoint import completion


@pytest.fixture
def study(frameworks):
    return create_study("s", "aeconvs")


@pytest.fixture
def contexts(study, write):
    """Eight posts, of which all but the last have a reference."""
    rows = "".join(f"c{n},Trouble {n},{f'Oh no {n}' if n < 7 else ''},t{n % 2}\n" for n in range(8))
    make.command("import_contexts", write(f"id,context,reference,topic\n{rows}"), "--study", "s")


@pytest.fixture
def generate(study, endpoint):  # noqa: F811
    """A function that makes an assistant and runs it. It replies with its name and the context."""
    endpoint.behave = lambda request: completion(f"{request.body['model']}: {request.prompt}")

    def generate(name, *more, run=make.command):
        make.command("assistant", name, "--study", "s", "--endpoint", "local", "--model", name)
        return run("generate", "--study", "s", "--assistant", name, *more)

    return generate
