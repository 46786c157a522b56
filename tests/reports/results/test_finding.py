"""What Compare groups says and draws."""

import re
from collections import Counter

import pandas as pd
import pytest
from django.utils import timezone

from frameworks.models import Rater, Study
from frameworks.studies.pools import save_pool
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
        headline, details, cautions, method = page.context["cards"][0].sentences
        assert len(details) <= 2
        return " ".join([headline, *details, *cautions, *method])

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
    assert float(make.records(manager.get(link).getvalue().decode())[0]["difference"]) == 1
    by_topic = manager.get(f"{URL}report/compare-groups/?shared_contexts=true&field=topic")
    assert by_topic.context["cards"]
    assert 'id="shared_contexts"' not in by_topic.text


def test_the_two_groups_furthest_apart_get_no_interval_in_the_headline(modest, said):
    headline = said(field="again", dimension=make.KEYS[1]).partition(". ")[0]
    assert "points apart" in headline
    assert "(" not in headline


def glance(manager, **choices):
    """Return the page's table as a line of texts for each heading."""
    table = manager.get(f"{URL}report/compare-groups/", choices).context["cards"][0].figures
    return {
        line[0].text: [cell.text for cell in line[1:]] for line in (table.headings, *table.lines)
    }


def test_the_sentence_the_chart_and_the_table_have_the_same_sign(modest, said, manager):
    update_study(modest, primary_dimension=make.KEYS[1])
    assert only_row("contrasts", dimension=make.KEYS[1])["difference"] == pytest.approx(-0.58)
    assert "“B” is rated 0.58 points higher than “A”" in said()
    table = glance(manager)
    assert table["Dimension"][:3] == ["B", "A", "B − A"]
    assert table["Encouraging elaboration"][2] == "0.58*"
    assert len(table) == 7
    svg = manager.get(f"{URL}charts/contrasts.svg").getvalue().decode()
    assert "B − A, in points" in svg
    assert ">0.58<" in svg


def test_a_chosen_dimension_leads_and_the_others_stay_in_sight(modest, said, manager):
    page = manager.get(f"{URL}report/compare-groups/").text
    assert f'href="?dimension={make.KEYS[1]}"' in page
    assert said(dimension=make.KEYS[1]).startswith("On Encouraging elaboration")
    assert len(glance(manager, dimension=make.KEYS[1])) == 7


@pytest.fixture
def wholly_gold(load):
    """An expert and a model rated all 30. Only the second dimension differs, with C the highest."""
    texts = "".join(f"c{n},{'ABC'[n % 3]},Post {n},Reply {'so ' * n}\n" for n in range(30))
    ratings = "".join(
        f"c{n},{rater},{n // 3 % 3 + 1 + more},{n // 3 % 2 + 1 + 3 * (n % 3 == 2)}\n"
        for n in range(30)
        for rater, more in (("e,expert", 0), ("m,llm", n // 3 % 2), ("p,crowd", 2 * (n % 3 == 1)))
    )
    load(f"id,system,post,reply\n{texts}", f"id,rater,kind,empathy,fluency\n{ratings}")
    make.command("set_gold", "--study", "s", "--raters", "e")


def test_where_gold_covers_everything_nothing_is_corrected_or_assumed(wholly_gold, said, manager):
    assert "the gold of all 30 conversations. There is a clear difference on Fluency." in said()
    assert glance(manager)["Fluency"][-2:] == ["3.00", "C above A\nC above B"]
    page = manager.get(f"{URL}report/compare-groups/").text
    svg = manager.get(f"{URL}charts/estimates.svg").getvalue().decode()
    for words in ("No sample", "orrected"):
        assert words not in page + svg
    for table in ("contrasts", "estimates"):
        assert not any("sample" in row["note"] for row in make.report(table))


def test_a_person_is_not_called_a_judge(wholly_gold, said, manager):
    assert "The rater “p” favours “B”" in said(rater="p")
    svg = manager.get(f"{URL}charts/estimates.svg?rater=p").getvalue().decode()
    notes = "".join(row["note"] for row in make.report("contrasts", "--rater", "p"))
    assert "judge" not in (said(rater="p") + svg + notes).lower()


def test_a_pool_of_models_is_not_called_a_judge(wholly_gold, said):
    study = Study.objects.get()
    save_pool(study, name="models", kind="llm")
    assert "The rater “models”" in said(rater="models")
    assert "The judge “m”" in said(rater="m")


def test_a_small_slope_and_its_interval_are_rounded_alike(wholly_gold, said):
    headline = said(field="supporter_words", dimension="fluency")
    assert re.search(r"by 0\.0\d\d points .* \(−0\.\d{3} to 0\.\d{3}\)", headline)


def test_without_groups_the_page_says_what_would_give_some(load, manager):
    load("id,post,reply\n1,x,y\n2,z,y\n", "id,empathy\n1,1\n2,4\n")
    page = manager.get(f"{URL}report/compare-groups/").text
    assert "the mean rating is 2.50" in page
    assert "There are no groups to compare yet" in page
    assert 'aria-label="Report"' not in page  # No other page under Results applies.


def test_the_pages_download_has_the_pages_sign(load, manager):
    """A is higher on Empathy, and B on Fluency."""
    texts = "".join(f"c{n},{'AB'[n % 2]},Post {n},Reply\n" for n in range(24))
    ratings = "".join(f"c{n},{2 + n % 3 - n % 2},{1 + n % 3 + 2 * (n % 2)}\n" for n in range(24))
    load(f"id,system,post,reply\n{texts}", f"id,empathy,fluency\n{ratings}")
    for lead, group, expected in (("", "A", [1, -2]), ("fluency", "B", [-1, 2])):
        page = manager.get(f"{URL}report/compare-groups/", {"dimension": lead}).text
        link = re.search(r'href="([^"]*/contrasts\.csv[^"]*)"', page)[1].replace("&amp;", "&")
        rows = make.records(manager.get(link).getvalue().decode())
        assert {row["group"] for row in rows} == {group}
        for row, value in zip(rows, expected, strict=True):
            assert float(row["difference"]) == pytest.approx(value)
            assert float(row["difference_low"]) < value < float(row["difference_high"])
        latex = manager.get(link.replace(".csv", ".latex")).getvalue().decode()
        assert f"system & {group} &" in latex
    assert only_row("contrasts", dimension="fluency")["difference"] == pytest.approx(-2)


@pytest.mark.parametrize("rater", ["m", "p"])
def test_a_raters_bias_never_hides_a_clear_difference(load, manager, rater):
    """Only Fluency differs. On Empathy, p favours B and m does not."""
    texts = "".join(f"c{n},{'AB'[n % 2]},Post {n},Reply\n" for n in range(60))
    ratings = "".join(
        f"c{n},{name},{n // 2 % 3 + 1 + more},{n // 2 % 2 + 1 + 3 * (n % 2)}\n"
        for n in range(60)
        for name, more in (("e,expert", 0), ("m,llm", n // 2 % 2), ("p,llm", 2 * (n % 2)))
    )
    load(f"id,system,post,reply\n{texts}", f"id,rater,kind,empathy,fluency\n{ratings}")
    make.command("set_gold", "--study", "s", "--raters", "e")
    page = manager.get(f"{URL}report/compare-groups/", {"rater": rater})
    details = page.context["cards"][0].sentences.details
    assert "There is a clear difference on Fluency." in details
    assert any("The judge" in one for one in details) == (rater == "p")


def test_a_dimension_with_a_star_is_named_as_secondary_to_the_primary_one(wholly_gold, said):
    update_study(Study.objects.get(), primary_dimension="empathy")
    assert "As a secondary result, there is a clear difference on Fluency." in said()


def test_neither_of_two_equal_groups_is_called_higher(modest, said):
    assert said().startswith("On Validating emotions, the groups have the same mean rating, 0.00")


def test_observers_are_scored_on_the_dimensions_that_the_seekers_rated(load, manager):
    texts = "".join(f"c{n},Post {n},Reply\n" for n in range(20))
    own = [5] * 15 + [1] * 5
    ratings = "".join(
        f"c{n},s,self,{value},\nc{n},e,expert,{value if n % 2 else 3},{6 - value}\n"
        for n, value in enumerate(own)
    )
    load(f"id,post,reply\n{texts}", f"id,rater,kind,empathy,fluency\n{ratings}")
    row = only_row("prediction", rater="e")
    assert (row["accuracy"], row["mae"]) == pytest.approx((0.5, 1))
    page = manager.get(f"{URL}report/self/").text
    assert "50% of 20 conversations: 25 percentage points worse than always giving" in page
    assert "−25\u00a0pp" in page
