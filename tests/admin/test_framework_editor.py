"""Editing and copying a framework in the browser."""

import re
from html.parser import HTMLParser

import pytest

from frameworks.models import Dimension, Framework, Study
from frameworks.studies.frameworks.files import BUILT_IN, document_of
from tests import make
from tests.studies import coded

EDIT = "/admin/frameworks/lend_an_ear/edit/"


class Sent(HTMLParser):
    """Collects in `data` what a browser would send for a page's fields."""

    def __init__(self, page):
        super().__init__()
        self.data, self.inside = {}, None
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag in ("textarea", "select"):
            self.inside = own["name"]
        elif tag == "option" and "selected" in own:
            self.data[self.inside] = own["value"]
        elif tag == "input" and (own.get("type") not in ("checkbox", "radio") or "checked" in own):
            self.data[own["name"]] = own.get("value", "on" * ("checked" in own))

    def handle_data(self, text):
        if self.lasttag == "textarea" and self.inside:
            self.data[self.inside] = "\r\n".join(text.splitlines()[1:])
            self.inside = None


def press(client, page, action, typed=None):
    data = Sent(page.text).data | (typed or {}) | {"action": action}
    return client.post(page.request["PATH_INFO"], data, follow=True)


def stored(key="lend_an_ear"):
    return document_of(Framework.objects.get(key=key))


@pytest.mark.parametrize("key", BUILT_IN[3:])
def test_a_copy_keeps_everything(frameworks, manager, key):
    press(manager, manager.get(f"/admin/frameworks/{key}/copy/"), "save")
    original = stored(key)
    assert stored(f"{key}_2") == original | {
        "key": f"{key}_2",
        "name": f"{original['name']} (copy)",
    }


def test_a_copy_cannot_take_another_frameworks_key(frameworks, manager):
    before = stored("epitome")
    page = press(
        manager, manager.get("/admin/frameworks/sense7/copy/"), "save", {"f-key": "epitome"}
    )
    assert "already a framework" in page.text
    assert stored("epitome") == before


def test_dimensions_are_added_moved_and_removed(frameworks, manager):
    page = press(manager, manager.get("/admin/frameworks/aeconvs/edit/"), "add")
    new = {
        "d4-label": "Good humour",
        "d4-question": "Is it <b>funny</b>?",
        "d4-ar-question": "هل هو مضحك؟",
        "d4-asked_of": "turn",
        "d4-allows_not_applicable": "on",
        "d4-max": "7",
    }
    page = press(manager, page, "up-4", new)
    for action in ("scale-3", "remove-1", "down-1", "preview"):
        page = press(manager, page, action)
    preview = page.text.partition("What raters will see")[2]
    assert "Is it &lt;b&gt;funny" in preview
    assert "هل هو مضحك؟" in preview
    assert len(stored("aeconvs")["dimensions"]) == 3
    press(manager, page, "save")
    saved = Dimension.objects.filter(framework__key="aeconvs")
    assert [(d.key, d.scale_max, d.asked_of, d.allows_not_applicable) for d in saved] == [
        ("good_humour", 7, "turn", True),
        ("fluency", 7, "conversation", False),
        ("context_adherence", 7, "conversation", False),
    ]


@pytest.mark.parametrize(
    ("field", "typed", "reason"),
    [
        ("d2-question", "", "dimension 2 has no question"),
        ("d2-key", "advice_giving", "is taken"),
        ("d2-max", "1", "must rise"),
        ("d2-max", "4.5", "whole number"),
        ("d2-labels", "Never", "Write it as"),
        ("d2-labels", "1 = a\r\n1 = b", "two labels for 1"),
        ("d2-ar-labels", "٩ = a", "label for 9"),
    ],
)
def test_a_fault_keeps_what_was_typed(frameworks, manager, field, typed, reason):
    before = stored()
    page = press(manager, manager.get(EDIT), "save", {field: typed, "f-name": "Mine"})
    assert reason in page.text
    assert {field: typed, "f-name": "Mine"}.items() <= Sent(page.text).data.items()
    assert stored() == before


def test_wording_changes_in_place_and_the_studies_are_named(rated, manager):
    page = manager.get(EDIT)
    assert "/admin/studies/pilot/" in page.text
    assert "makes a copy instead" in page.text
    press(manager, page, "save", {"d4-label": "Advising", "f-key": "other"})
    assert Dimension.objects.get(key="advice_giving").label == "Advising"


def test_a_copy_is_announced_before_it_is_made(rated, manager):
    before = stored()
    page = press(manager, manager.get(EDIT), "save", {"d1-max": "7"})
    assert "Saving will make a copy" in page.text
    assert not Framework.objects.filter(key="lend_an_ear_2").exists()
    assert "Saved as the copy lend_an_ear_2" in press(manager, page, "save").text
    assert stored() == before
    assert stored("lend_an_ear_2")["dimensions"][0]["scale"]["max"] == 7


@pytest.mark.parametrize(
    ("action", "typed"),
    [("down-1", {}), ("remove-1", {}), ("preview", {"d1-higher_is_worse": "on"})],
)
def test_a_closed_studys_figures_stay(rated, manager, action, typed):
    Study.objects.update(state="closed")
    before = make.report("correlations")
    press(manager, press(manager, manager.get(EDIT), action, typed), "save")
    assert Framework.objects.filter(key="lend_an_ear_2").exists()
    assert make.report("correlations") == before


def test_an_edit_made_meanwhile_is_not_silently_replaced(frameworks, manager):
    first, second = manager.get(EDIT), manager.get(EDIT)
    press(manager, first, "save", {"f-name": "First"})
    page = press(manager, second, "save", {"f-name": "Second"})
    assert "changed after you opened it" in page.text
    assert stored()["name"] == "First"
    press(manager, page, "save")
    assert stored()["name"] == "Second"


AECONVS = "/admin/frameworks/aeconvs/edit/"


def open_translations(page):
    return len(re.findall(r"<details open>\s*<summary>Arabic translation", page.text))


@pytest.mark.parametrize(
    ("typed", "words", "opened"),
    [
        ({"d2-question": "Is it well put?"}, "the question has changed, but its Arabic has not", 1),
        ({"d2-key": "style", "d2-label": "Style"}, "the label has changed, but its Arabic", 1),
        ({"f-guidance": "Read it all."}, "The guidance has changed, but its Arabic has not", 1),
        ({"d1-max": "7"}, "is still on 5, though the scale is now 1 to 7", 0),
    ],
)
def test_old_text_is_pointed_out_before_it_is_kept(frameworks, manager, typed, words, opened):
    before = stored("aeconvs")
    page = press(manager, manager.get(AECONVS), "save", typed)
    assert (words in page.text, open_translations(page)) == (True, opened)
    assert stored("aeconvs") == before
    press(manager, page, "save")
    assert stored("aeconvs") != before


def test_guidance_that_names_the_points_of_the_old_scale_is_pointed_out(frameworks, manager):
    page = manager.get("/admin/frameworks/epitome/copy/")
    typed = {
        f"d{number}-{name}": text
        for number in (1, 2, 3)
        for name, text in {"min": "1", "max": "7", "labels": "", "ar-labels": ""}.items()
    }
    page = press(manager, page, "save", typed | {"d2-guidance": "1: none. 7: much."})
    assert [one.message for one in page.context["outdated"]] == [
        "The guidance still names 0, though a scale is now 1 to 7.",
        *(
            f"In dimension {where}, the guidance still names 0, 1 and 2, though the scale is now "
            "1 to 7."
            for where in ("1, “Emotional reactions”", "3, “Explorations”")
        ),
    ]
    assert "Saved." in press(manager, page, "save").text


def test_a_reworded_label_and_its_translation(frameworks, manager):
    page = manager.get(AECONVS)
    labels = {name: Sent(page.text).data[name] + "!" for name in ("d1-labels", "d1-ar-labels")}
    warned = press(manager, page, "save", {"d1-labels": labels["d1-labels"]})
    assert "the label of 5 has changed, but its Arabic has not" in warned.text
    assert "Saved." in press(manager, page, "save", labels).text


def test_a_narrower_scale_opens_the_translation_that_is_at_fault(frameworks, manager):
    page = press(manager, manager.get(AECONVS), "save", {"d2-max": "3", "d2-labels": "1 = Poor"})
    assert "the Arabic translation of dimension 2 has a label for" in page.text
    assert open_translations(page) == 1


CODING = "/admin/frameworks/coding/edit/"


def test_a_framework_with_options_is_saved_as_it_was(frameworks, manager):
    make.command("load_framework", make.INPUTS / "coding.toml")
    before = stored("coding")
    assert "Saved." in press(manager, manager.get(CODING), "save").text
    assert stored("coding") == before


def test_options_are_typed_or_pasted_and_a_condition_names_them_by_label(frameworks, manager):
    first = {
        **{"f-name": "Mine", "d1-label": "Main act", "d1-question": "What?", "d1-type": "choice"},
        **{"d1-asked_of": "turn", "d1-speaker": "seeker", "d1-labels": "left from the scale"},
        "d1-options": 'Asks\r\n\r\nTells | t | a | b\r\nSays "no"\t\t"Two\r\nlines"\r\n',
    }
    page = press(manager, manager.get("/admin/new-framework/"), "add", first)
    second = {"d2-label": "Depth", "d2-question": "How deep?", "d2-type": "scale", "d2-labels": ""}
    page = press(manager, page, "preview", second | {"d2-only_if": "main act = tells | Asks"})
    preview = page.text.partition("For each of the seeker")[2]
    assert all(words in preview for words in ('value="t"', "How deep?", "Asks / Tells"))
    press(manager, page, "save")
    act, depth = Dimension.objects.filter(framework__key="mine")
    assert act.answers.options == [
        ("Asks", "Asks", ""),
        ("t", "Tells", "a | b"),
        ('Says "no"', 'Says "no"', "Two lines"),
    ]
    assert (depth.speaker, depth.only_if) == ("seeker", {"main_act": ["Asks", "t"]})


def exported():
    return [row["value"] for row in make.records(make.command("export", "--study", "coded").out)]


def test_rated_options_are_reworded_moved_and_added_but_not_removed(frameworks, manager):
    coded.study()
    before = exported()
    page = manager.get(CODING)
    asking, *rest = Sent(page.text).data["d1-options"].splitlines()
    typed = {
        "d1-options": "\n".join([*rest, asking.replace("question", "Asking", 1), "Silence"]),
        "d1-ar-options": "صمت\n" + Sent(page.text).data["d1-ar-options"],
    }
    page = press(manager, page, "save", typed)
    assert "the label of “Asking” has changed, but its Arabic has not" in page.text
    assert "Saved." in press(manager, page, "save").text
    arabic = stored("coding")["dimensions"][0]["translations"]["ar"]["options"]
    assert arabic[-2:] == [{"key": "question", "label": "سؤال"}, {"key": "Silence", "label": "صمت"}]
    assert exported() == before
    assert "<ins>Asking" in manager.get("/admin/studies/coded/settings/codebook/").text
    page = press(manager, manager.get(CODING), "save", {"d3-options": "change\nsustain"})
    assert "This would remove neutral" in page.text


@pytest.mark.parametrize(
    ("typed", "reason"),
    [
        ({"d1-options": "One"}, "needs 2 to 50 options"),
        ({"d1-ar-options": "سؤال"}, "translate all, or none"),
        ({"d1-ar-options": "سؤال | other"}, "key. The keys are question"),
        ({"d2-only_if": "response = change"}, "Name a dimension that comes before it"),
        ({"d2-only_if": "behaviour = other"}, "must list answers to behaviour"),
        ({"d2-speaker": "seeker"}, "not asked everywhere"),
    ],
)
def test_a_fault_in_options_or_a_condition_is_named(frameworks, manager, typed, reason):
    make.command("load_framework", make.INPUTS / "coding.toml")
    assert reason in press(manager, manager.get(CODING), "save", typed).context["error"]


def test_a_scale_becomes_a_choice_and_back(frameworks, manager):
    for typed in ({"d1-type": "choices", "d1-options": "Alpha\nBeta"}, {"d1-type": "scale"}):
        page = press(manager, manager.get(EDIT), "save", typed)
        assert "Saved." in page.text, page.context.get("error") or page.context["outdated"]
    assert stored()["dimensions"][0]["scale"] == {"min": 1, "max": 5, "labels": {}}
