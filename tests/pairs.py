"""Short ways to set up a study that rates pairs."""

from itertools import combinations

from django.db import transaction

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Origin, Rater, Study, rating_writes
from frameworks.studies import pairs
from frameworks.studies.setup import create_study
from tests import make


def unpaired(slug="ab", systems=("alder", "birch"), contexts=12):
    """A study with a reply `CONTEXT-SYSTEM` by each system to each context, such as `c0-alder`."""
    make.command("load_framework", make.INPUTS / "preference.toml")
    made = create_study(slug, "preference")
    rows = "".join(
        f"c{n}-{system},c{n},{system},Trouble {n},Reply {n}.{at},t{n % 2}\n"
        for n in range(contexts)
        for at, system in enumerate(systems)
    )
    file = File("c.csv", f"id,context_id,system,post,reply,topic\n{rows}".encode())
    ConversationsPlan(made, [file], Options()).apply()
    return Study.objects.get(pk=made.pk)


@transaction.atomic
def study(slug="ab", systems=("alder", "birch"), contexts=12):
    """The same, with every two systems paired in each context."""
    made = unpaired(slug, systems, contexts)
    pks = dict(made.conversations.values_list("key", "pk"))
    twos = [
        (f"c{n}-{a}", f"c{n}-{b}") for n in range(contexts) for a, b in combinations(systems, 2)
    ]
    pairs.add(made, [(pks[a], pks[b]) for a, b in twos])
    made.bump_revision(everything=True)
    return made


def prefer(study, name, answer, kind="expert"):
    """Store `answer(pair)` on every question: 2 if `first` is better, 1, 0, or None to skip it."""
    rater = study.raters.filter(name=name).first() or Rater.objects.create(
        study=study, name=name, kind=kind
    )
    given = {
        (rater.pk, pair.pk): {(one.pk, 0): float(value) for one in study.dimensions}
        for pair in study.items.select_related("first", "second").order_by("position")
        if (value := answer(pair)) is not None
    }
    rating_writes.write(study, rating_writes.compare(study, given), origin=Origin.IMPORT)
    return rater
