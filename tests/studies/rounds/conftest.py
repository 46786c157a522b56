import pytest

from tests import make
from tests.studies.rounds.steps import PANEL, noisy


@pytest.fixture
def first(frameworks):
    """A round of 40 conversations, with three members' imported ratings of one dimension."""
    return make.study_of(noisy(1, 1.2), gold=PANEL)


@pytest.fixture
def members(study):
    """Clients of two members, who have rated every conversation differently."""
    clients = [make.rater(study, name) for name in ("ann", "bo")]
    make.command("set_gold", "--study", "pilot", "--raters", "ann,bo")
    for client, digits in zip(clients, ("111111", "511111"), strict=True):
        make.keep_rating(client, "pilot", lambda _, digits=digits: digits)
    return clients
