"""What Compare groups says and draws."""

import re
from collections import Counter

import pandas as pd
import pytest
from django.utils import timezone

from frameworks.models import Rater, Study
from frameworks.studies.setup import create_study, update_study
from tests import make
from tests.reports.studies import only_row
from tests.shared_rows import build_once

pytestmark = pytest.mark.usefixtures("frameworks")
URL = "/admin/studies/s/"


@pytest.fixture
def load(write):
    def load(conversations, ratings, framework="aeconvs"):
        def build():
            create_study("s", framework)
            make.command("import_conversations", write(conversations), "--study", "s")
            make.command("import_ratings", write(ratings), "--study", "s")

        build_once(conversations + ratings, build)
        return Study.objects.get()

    return load


@pytest.fixture
def said(manager):
    def said(**choices):
        page = manager.get(f"{URL}report/compare-groups/", choices)
        headline, details, cautions = page.context["comparing"]["sentences"]
        return " ".join([headline, *details, *cautions])

    return said


@pytest.fixture
def modest(load):
    """On the second of six dimensions, B is higher with a p of about 0.02. The rest are equal."""
    texts = "".join(f"c{n},{'AB'[n // 50]},Post {n},Reply,{n % 5 + n // 50}\n" for n in range(100))
    lines = []
    for n in range(100):
        values = [n % 4 + 1 if n % 50 < 48 else 3] * 6
        values[1] += n >= 71
        lines.append(f"c{n},e,expert,{','.join(map(str, values))}\n")
    header = f"id,rater,kind,{','.join(make.KEYS)}\n"
    study = load(f"id,system,post,reply,again\n{texts}", header + "".join(lines), "lend_an_ear")
    assert 0.012 < only_row("contrasts", dimension=make.KEYS[1])["p"] < 0.035
    return study


def test_systems_are_compared_by_dimension():
    folder = make.INPUTS / "model_labelled/aeconvs"
    files = sorted(folder.glob("model_*.csv"))
    create_study("s", "aeconvs")
    make.command("import_conversations", folder / "conversations.csv", "--study", "s")
    for file in files:
        make.command("import_ratings", file, "--study", "s")
    make.command("set_gold", "--study", "s", "--raters", "model_a,model_b,model_c")
    gold = pd.concat(map(pd.read_csv, files)).groupby("conversation_id").empathy.median()
    cedar, palm = (gold[gold.index.str.endswith(name)].to_numpy() for name in ("cedar", "palm"))
    mean = only_row("estimates", source="gold", dimension="empathy", group="palm")
    assert (mean["n"], mean["mean"]) == (10, pytest.approx(palm.mean()))
    pair = only_row("contrasts", source="gold", dimension="empathy", group="cedar", versus="palm")
    assert pair["difference"] == pytest.approx((cedar - palm).mean())


def test_a_system_is_the_same_however_it_was_typed(load):
    texts = "id,system,post,reply\n1,Jais,x,y\n2,jais,z,y\n3,m-1.1,x,y\n4,m-11,x,y\n"
    load(texts, "id,empathy\n1,1\n2,5\n3,4\n")
    found = [(one["group"], one["mean"]) for one in make.report("estimates")]
    assert found == [("jais", 3), ("m-1.1", 4), ("m-11", None)]


def test_a_model_does_not_move_the_mean_of_people(load):
    texts = "id,system,post,reply\n1,a,x,y\n2,b,x,y\n"
    load(texts, "id,rater,kind,empathy\n1,p,crowd,1\n1,q,crowd,2\n1,m,llm,5\n")
    assert only_row("estimates", source="people", group="a")["mean"] == 1.5


def test_the_differences_of_many_systems_are_drawn_as_a_grid(load, manager):
    replies = [(f"s{system}", context) for system in range(7) for context in range(12)]
    texts = "".join(f"{s}-{n},{s},Post {n},Reply\n" for s, n in replies)
    ratings = "".join(
        f"{s}-{n},p,{4 + n % 2 if s == 's0' else 1}\n{s}-{n},q,1\n" for s, n in replies
    )
    study = load(f"id,system,post,reply\n{texts}", f"id,rater,empathy\n{ratings}")

    def cells(query=""):
        svg = manager.get(f"{URL}charts/contrasts.svg{query}").getvalue().decode()
        return Counter(re.findall(r">(−?\d\.\d\d\*?)</text>", svg))

    assert "charts/contrasts.svg" in manager.get(f"{URL}report/compare-groups/").text
    # The mean of p and q has no star, since only one of the two raters sees a difference.
    assert cells() == {"1.75": 6, "0.00": 15}
    assert cells("?rater=p") == {"3.50*": 6, "0.00": 15}
    Rater.objects.filter(name="p").update(excluded_at=timezone.now())
    study.bump_revision()
    assert cells("?rater=p") == {"3.50*": 6, "0.00": 15}


def test_a_claim_allows_for_every_dimension_unless_it_is_the_primary_one(modest, said):
    chosen = said(dimension=make.KEYS[1])
    assert "may be chance" in chosen
    assert "allows for 6 dimensions" in chosen
    update_study(modest, primary_dimension=make.KEYS[1])
    assert said().startswith("On Encouraging elaboration, “B” is rated 0.58 points higher")
    assert "may be chance" not in said()
    update_study(modest, primary_dimension="gone")
    assert said().startswith("On Validating emotions")


def test_the_published_tests_are_among_the_downloads(modest, manager):
    page = manager.get(f"{URL}report/compare-groups/").text
    for name in ("differences", "length_bias"):
        assert f"section-{name}" not in page
        link = re.search(rf'href="([^"]*/{name}\.csv[^"]*)"', page)[1].replace("&amp;", "&")
        assert make.records(manager.get(link).getvalue().decode())


def test_while_an_expert_is_rating_a_claim_needs_more(modest, said):
    update_study(modest, primary_dimension=make.KEYS[1])
    make.keep_rating(make.rater(modest), "s", lambda conversation: "333333", most=1)
    assert said().startswith("So far, on Encouraging elaboration")
    assert "may be chance" in said()
    update_study(modest, state="closed")
    assert said().startswith("On Encouraging elaboration")
    assert "may be chance" not in said()


def test_a_field_or_the_mean_can_be_the_outcome(modest, said, manager):
    assert said(outcome="again").startswith("The mean of “again” is 1.00 higher for “B” than for")
    assert said(outcome="mean").startswith("On the mean of the dimensions, “B” is rated 0.")
    page = manager.get(f"{URL}report/compare-groups/", {"outcome": "again"}).text
    links = re.findall(r'"(/admin[^"]*/(?:contrasts|estimates)\.[^"]*)"', page)
    assert links
    assert all("outcome=again" in link for link in links)
    for chart in ("contrasts", "estimates"):
        svg = manager.get(f"{URL}charts/{chart}.svg?outcome=again").getvalue().decode()
        assert "again" in svg
        assert "points" not in svg
    assert "no outcome “gone”" in manager.get(f"{URL}report/compare-groups/?outcome=gone").text


def test_shared_contexts_are_offered_only_where_they_matter(load, said, manager):
    """Only A replied to the two easy contexts. On the others, B is a point higher."""
    replies = [("A", n, 2 if n < 6 else 5) for n in range(8)] + [("B", n, 3) for n in range(6)]
    texts = "".join(f"{s}{n},{s},Post {n},Reply,t{n % 2}\n" for s, n, _ in replies)
    ratings = "".join(f"{s}{n},{value}\n" for s, n, value in replies)
    load(f"id,system,post,reply,topic\n{texts}", f"id,empathy\n{ratings}")
    assert "0.25 points higher" in said()
    assert "1.00 points higher" in said(shared_contexts="true")
    page = manager.get(f"{URL}report/compare-groups/?shared_contexts=true").text
    assert 'id="shared_contexts"' in page
    link = re.search(r'href="([^"]*/contrasts\.csv[^"]*)"', page)[1].replace("&amp;", "&")
    assert float(make.records(manager.get(link).getvalue().decode())[0]["difference"]) == -1
    by_topic = manager.get(f"{URL}report/compare-groups/?shared_contexts=true&field=topic")
    assert by_topic.context["comparing"]["sentences"]
    assert 'id="shared_contexts"' not in by_topic.text


def test_the_two_groups_furthest_apart_get_no_interval_in_the_headline(modest, said):
    headline = said(field="again", dimension=make.KEYS[1]).partition(". ")[0]
    assert "points apart" in headline
    assert "(" not in headline
