"""Short ways to run a judge and to see what it stored."""

from frameworks.judges import creation
from frameworks.models import Rating
from tests.llm.endpoint import answer, rated_number

# The options for a run of one request. `--only-gold` spares the verdict that would follow the run.
ONE = ("--examples", 0, "--limit", 1, "--only-gold")


def ratings():
    """List the values of the ratings that judges have stored."""
    return list(Rating.objects.filter(submission__origin="judge").values_list("value", flat=True))


def truthful(request):
    """Answer with the gold that the `study` fixture gives the conversation."""
    return answer(rated_number(request) % 5 + 1)


def stored_unrun(study, **recipe):
    made = creation.draft(study, "j", creation.Recipe("local", "m", **recipe))
    creation.store(made)
    return made
