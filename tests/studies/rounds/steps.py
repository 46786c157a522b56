import numpy as np

from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Study
from tests import make
from tests.tabs import Tab

PANEL = ("p1", "p2", "p3")
KEY = make.KEYS[0]
TRUTH = np.random.default_rng(0).normal(3, 1, 40)


def noisy(seed, noise, names=PANEL):
    generator = np.random.default_rng(seed)
    return {
        name: generator.normal(TRUTH, noise).round().clip(1, 5).astype(int).tolist()
        for name in names
    }


def next_round(*more, slug="second", after="made"):
    make.command("next_round", slug, "--from", after, *more)
    return Study.objects.get(slug=slug)


def rate(study, answers):
    rows = "".join(
        f"c{n},{rater},expert,{value}\n"
        for rater, values in answers.items()
        for n, value in enumerate(values)
        if value is not None
    )
    RatingsPlan(study, [File("r.csv", f"id,rater,kind,{KEY}\n{rows}".encode())], Options()).apply()


def rows_of(table, slug, *more):
    return [row for row in make.report(table, "--study", slug, *more) if row["dimension"] == KEY]


def page_of(conversation, part):
    return f"/admin/studies/{conversation.study.slug}/conversations/{conversation.pk}/{part}/"


def reword(manager, question):
    editor = Tab(manager, "/admin/frameworks/lend_an_ear/edit/")
    url, data = editor.form("Save", **{"d1-question": question})
    return manager.post(url, data, follow=True)


def make_example(manager, conversation, value=2, reason="It names <b>no</b> feeling"):
    dimension = conversation.study.framework.dimensions.get(key=KEY)
    return Tab(manager, page_of(conversation, "example")).press(
        "Add the example", question=f"gold-{dimension.pk}-0", value=value, reason=reason
    )
