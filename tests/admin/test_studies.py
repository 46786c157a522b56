from frameworks.models import GoldSet, Rating, Study
from tests import make
from tests.tabs import Tab


def test_a_study_is_made_renamed_and_deleted_in_the_browser(rated, manager):
    fields = {
        "name": "Second",
        "slug": "second",
        "framework": "epitome",
        "conversations_from": "pilot",
    }
    assert "already a study" in manager.post("/admin/new-study/", fields | {"slug": "pilot"}).text
    manager.post("/admin/new-study/", fields)
    manager.post(
        "/admin/studies/second/settings/", {"name": "Third", "slug": "third", "margin": 0.1}
    )
    assert Study.objects.get(slug="third").conversations.count() == 8

    assert "144 ratings" in manager.post("/admin/studies/pilot/delete/", {"slug": "wrong"}).text
    manager.post("/admin/studies/pilot/delete/", {"slug": "pilot"})
    assert (Study.objects.get().name, Rating.objects.count()) == ("Third", 0)


def test_gold_sets_are_edited_and_one_is_always_the_default(rated, manager):
    members = list(rated.raters.values_list("pk", flat=True))
    manager.post(
        "/admin/studies/pilot/gold/",
        {"name": "all", "members": members, "rule": "mean", "make_default": "on"},
    )
    assert make.report("gold")[0]["gold"] == "all, the mean of r1, r2 and r3"
    url = f"/admin/studies/pilot/gold/{GoldSet.objects.get(name='all').pk}/"
    assert "another set becomes the default" in manager.post(url, {"delete": ""}).text
    assert GoldSet.objects.count() == 2
    Tab(manager, f"{url}?delete").press("Delete the set")
    assert make.report("gold")[0]["gold"] == "panel, the median of r1 and r2"


def test_a_rater_is_renamed_but_not_removed_with_ratings(rated, manager):
    url = f"/admin/studies/pilot/raters/{rated.raters.get(name='r3').pk}/edit/"
    assert "already has a rater" in manager.post(url, {"name": "r1", "kind": "llm"}).text
    assert "cannot be removed" in manager.post(url, {"remove": ""}, follow=True).text
    manager.post(url, {"name": "model", "kind": "llm"})
    assert rated.raters.get(name="model").kind == "llm"


def test_a_conversation_shows_ratings_comments_and_changes(rated, manager):
    rater = make.rater(rated)
    make.send(rater, "/rate/pilot/1/", "123451")
    make.send(rater, "/rate/pilot/1/", "523451", comment="<i>Second thoughts</i>")
    conversation = rated.raters.get(name="newcomer").submissions.get(number=1).conversation
    page = manager.get(f"/admin/studies/pilot/conversations/{conversation.pk}/")
    assert [s.submission.rater.name for s in page.context["review"].submissions] == [
        "r1",
        "r2",
        "r3",
        "newcomer",
    ]
    assert "&lt;i&gt;Second thoughts" in page.text
    assert [(c.old_value, c.new_value) for c in page.context["changes"]] == [(1, 5)]


def test_conversations_are_searched_in_any_script(study, manager):
    for words, found in (("RESTRUCTURE", "7"), ("الترقية", "ar-1"), ("café", "café-2")):
        rows = manager.get("/admin/studies/pilot/conversations/", {"q": words}).context["rows"]
        assert [row.key for row in rows] == [found]
