import pytest

from tests import make
from tests.rating.steps import rate_assigned, shared_study_of
from tests.studies.rounds.steps import PANEL, noisy


@pytest.fixture
def first(frameworks):
    """A round of 40 conversations, with three members' imported ratings of one dimension."""
    return shared_study_of("first round", noisy(1, 1.2), gold=PANEL)


@pytest.fixture
def members(study):
    """Clients of two members, who have rated every conversation differently."""
    clients = [make.rater(study, name) for name in ("ann", "bo")]
    make.command("set_gold", "--study", "pilot", "--raters", "ann,bo")
    for client, digits in zip(clients, ("111111", "511111"), strict=True):
        rate_assigned(client, "pilot", lambda _, digits=digits: digits)
    return clients


@pytest.fixture
def disputed(study, members):
    """The first conversation that the member ann rated."""
    return study.raters.get(name="ann").submissions.get(number=1).conversation
