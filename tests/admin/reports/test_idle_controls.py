"""Every control on a report's page changes what that page shows."""

import html
import random
import re
from urllib.parse import parse_qsl, urlencode

import pytest
from django.utils.html import strip_tags

from tests import make
from tests.reports.studies import DETAILS

pytestmark = [pytest.mark.usefixtures("frameworks"), pytest.mark.slow]

URL = "/admin/studies/made/"


def made_up(raters, size=36):
    """Make noisy ratings on two dimensions. They skip some points, so that spacing matters."""
    generator = random.Random(1)
    truth = [generator.choices((1, 2, 5), k=size) for _ in make.KEYS[:2]]
    return "id,rater,kind,dimension,value\n" + "".join(
        f"c{n},{rater},{'llm' if 'model' in rater else 'expert'},{key},"
        f"{value if generator.random() < 0.7 else generator.choice((1, 2, 5))}\n"
        for rater in raters
        for key, values in zip(make.KEYS, truth, strict=False)
        for n, value in enumerate(values)
    )


def shown(page):
    """Return a page's words and its charts' versions, without its controls or its folded methods.

    The methods name the options, so they change even if no figure does.
    """
    text = page.text[page.text.index("<main") :]
    text = re.sub(
        r'(?s)<form.*?</form>|<select.*?</select>|<details class="method.*?</details>', "", text
    )
    return strip_tags(text).split(), re.findall(r"at=(\w+)", text)


def idle_controls(client, address):
    path, _, query = address.partition("?")
    page = client.get(address)
    assert page.status_code == 200, address
    before = shown(page)
    for name, options in re.findall(r'(?s)<select [^>]*name="([^"]+)"(.*?)</select>', page.text):
        values = re.findall(r'<option value="([^"]*)"', options)
        kept = [item for item in parse_qsl(query) if item[0] != name]
        others = (f"{path}?{urlencode([*kept, (name, html.unescape(v))])}" for v in values[::-1])
        if all(shown(client.get(other)) == before for other in others):
            yield address[:50], name


@pytest.mark.parametrize(
    ("raters", "gold_sets"),
    [
        ("a", []),
        ("a b", []),
        ("a b", ["a,b"]),
        ("a b c model", []),
        ("a b c model model2", ["a,b,c", "a,b"]),
    ],
)
def test_no_control_is_idle(manager, write, raters, gold_sets):
    study = make.study_of({"a": [None] * 35 + [1]}, keys=make.KEYS[2:3])
    ratings = write(made_up(raters.split()))
    make.command("import_ratings", ratings, "--study", "made")
    for members in gold_sets:
        make.command("set_gold", "--study", "made", "--raters", members, "--name", members[::2])
    pages = ["", "disagreements/", "disagreements/?show=open", DETAILS, "rounds/", "plan/"]
    pages += ["report/compare-groups/", f"raters/{study.raters.last().pk}/"]
    addresses = [*(URL + page for page in pages), "/admin/overview/"]
    assert [idle for address in addresses for idle in idle_controls(manager, address)] == []
