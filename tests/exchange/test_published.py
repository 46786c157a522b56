"""What loading the published study stores."""

import csv
import io
from collections import Counter

import pytest

from frameworks.models import Conversation, ImportRun, Quote, Rater, Rating, Study
from tests import make

pytestmark = pytest.mark.usefixtures("published")

COMBINED = "published/annotations/combined_annotations_across_methods_and_datasets.csv"


@pytest.mark.slow
def test_the_study_has_200_conversations_8812_ratings_and_their_quotes():
    assert Conversation.objects.exclude(study__slug="perceived_empathy_open").count() == 200
    assert Rating.objects.count() == 8812
    assert Rating.objects.filter(submission__rater__kind="self").count() == 300
    assert Rater.objects.filter(kind="crowd", pooled=False).count() == 116
    quotes = Quote.objects.filter(rating__submission__rater__study__slug="lend_an_ear")
    assert (quotes.count(), quotes.exclude(turn=None).count()) == (1071, 836)
    assert (
        Quote.objects.filter(rating__submission__rater__pooled=True).exclude(turn=None).count()
        == 79
    )


def test_texts_and_metadata_are_as_described():
    lend = Conversation.objects.filter(study__slug="lend_an_ear")
    assert sorted(Counter(c.metadata["scenario"] for c in lend).values()) == [12, 19, 19]
    assert not any("_comma_" in str(c.turns) for c in Conversation.objects.all())
    private = Conversation.objects.filter(study__slug="perceived_empathy")
    assert {(c.turn_count, *c.metadata) for c in private} == {(0, "response_length")}
    copy, epitome = (Study.objects.get(slug=slug) for slug in ("perceived_empathy_open", "epitome"))
    assert (make.texts(copy), copy.framework.key) == (make.texts(epitome), "perceived_empathy")
    assert "suicide" in copy.content_note


def test_loading_twice_changes_nothing(reference):
    def state():
        return list(Study.objects.values()), ImportRun.objects.count(), Rating.objects.count()

    before = state()
    assert "Nothing changed" in make.command("load_published", reference / "published").said
    assert state() == before


def test_private_texts_are_attached_by_id(manager, write):
    study = Study.objects.get(slug="perceived_empathy")
    assert "not public" in manager.get("/admin/studies/perceived_empathy/").text
    before = make.stored(study)
    rows = "".join(f"{key},A trouble,A reply\n" for key in make.texts(study))
    make.command("import_conversations", write(f"id,post,reply\n{rows}"), "--study", study.slug)
    assert (study.conversations.with_text().count(), make.stored(study)) == (50, before)
    assert "have no text" not in manager.get("/admin/studies/perceived_empathy/").text


def test_the_paper_export_is_the_published_combined_file(reference):
    result = make.command("export", "--layout", "paper")
    ours = list(zip(*csv.reader(io.StringIO(result.out)), strict=True))
    with (reference / COMBINED).open(newline="", encoding="utf-8") as file:
        columns = zip(*csv.reader(file), strict=True)
        theirs = [c for c in columns if c[0] not in ("Unnamed: 0", "full_conversation")]
    assert [column[0] for column in ours] == [column[0] for column in theirs]
    for own, other in zip(ours, theirs, strict=True):
        if own[0] == "rp_id":  # Their file leaves it empty for some raters.
            assert all(own)
            assert all(given in (one, "") for one, given in zip(own, other, strict=True))
        elif own[0].endswith(("_id", "_method")):
            assert own == other
        else:
            assert list(map(float, own[1:])) == pytest.approx(
                list(map(float, other[1:])), abs=1e-12
            )
    assert "perceived_empathy_open" in result.said


def test_a_newcomer_gets_a_full_band_in_every_block():
    make.send(make.rater(Study.objects.get(slug="lend_an_ear")), "/rate/lend_an_ear/1/", "123451")
    rows = list(csv.reader(io.StringIO(make.command("export", "--layout", "paper").out)))[1:]
    first, band = rows[:50], rows[400:]
    assert [row.count("newcomer") for row in band] == [4] * 50
    assert [(row[0], row[8]) for row in band] == [(row[0], row[8]) for row in first]
    assert [row[1:7] for row in band if row[1]] == [list("123451")]


def test_the_paper_export_takes_self_ratings_when_asked():
    text = make.command("export", "--layout", "paper", "--kind", "self").out
    assert Counter(row["annotation_method"] for row in make.records(text)) == {
        "experts": 50,
        "self": 50,
    }


@pytest.mark.parametrize(
    "slug", ["empatheticdialogues", "epitome", "perceived_empathy", "lend_an_ear"]
)
def test_the_published_files_import_as_they_are(reference, slug):
    study = Study.objects.get(slug=slug)
    expected = {
        key: value
        for key, value in make.stored(study).items()
        if 4 < len(key[1]) < 8 or key[1] == "gpt"
    }
    singles = sorted((reference / "published/annotations" / slug).glob("*_ratings.csv"))
    for name, files in (("combined", [reference / COMBINED]), ("singles", singles)):
        make.command("create_study", name, "--framework", slug, "--conversations-from", slug)
        make.command("import_ratings", *files, "--study", name)
        assert make.stored(Study.objects.get(slug=name)) == pytest.approx(expected, abs=1e-12)


def test_its_short_names_are_fixed_since_loading_and_the_paper_layout_go_by_them(manager):
    page = manager.post(
        "/admin/studies/epitome/settings/", {"name": "E", "slug": "e", "margin": 0.1}
    )
    assert "keep their short names" in page.text


def test_a_new_study_is_planned_from_the_published_one(published):
    make.command("create_study", "new", "--framework", "lend_an_ear")
    rows = make.report("plan", "--study", "new", "--goal", "verdict")
    chances = [row["chance"] for row in rows if row["raters_each"] == 3]
    assert 0 < chances[0] < chances[2] < chances[-1] <= 1
    assert "from the published study" in rows[0]["note"]
