"""Coding categories, and questions that are asked only after a certain answer."""

import json
from pathlib import Path

import pytest
from django.test import Client

from frameworks.exchange.imports.undo import undo
from frameworks.models import (
    ImportRun,
    Quote,
    Rating,
    RatingChange,
    Study,
    Submission,
    WithdrawnChange,
    rating_writes,
)
from frameworks.refusal import Refusal
from frameworks.studies.frameworks.files import load_framework
from tests import make
from tests.tabs import Tab

URL = "/rate/s/1/"
CODING = (Path(__file__).parents[1] / "inputs" / "coding.toml").read_text()
ALL = {
    **{"response-1": "change", "behaviour-2": "reflection", "depth-2": "3"},
    **{"topics": ["work", "health"], "warmth": "4"},
}
STORED = ALL | {"topics": "work|health"}


@pytest.fixture
def start(begin):
    def start(turns=2, **settings):
        load_framework("coding.toml", CODING.encode())
        return begin("coding", *(f"Words of turn {n}" for n in range(1, turns + 1)), **settings)

    return start


def filled(client, answers, action="submit", url=URL, **more):
    """What a browser without JavaScript would send, with these answers in place of the page's."""
    _, fields = Tab(client, url).form("Save draft")
    return (
        fields | {f"q-{key}": given for key, given in answers.items()} | {"action": action} | more
    )


def post(client, answers, action="submit", **more):
    return client.post(URL, filled(client, answers, action, **more))


def change(client, answers, seen=""):
    """Send a draft as the page's script does: only the changes."""
    names = {f"q-{key}": given for key, given in answers.items()}
    sent = make.form(client, URL, "", "draft", touched=" ".join(names))
    sent["answers"] = json.dumps(names)
    return client.post(URL, sent | {"seen": seen}, headers={"X-Requested-With": "fetch"})


def stored():
    return {
        one.dimension.key + (f"-{one.turn}" if one.turn else ""): "|".join(
            one.dimension.answers.keys_of(one.value)
        )
        for one in Rating.objects.all()
    }


def draft():
    return Submission.objects.get().draft["answers"]


def test_each_speaker_is_asked_their_own_questions(start):
    assert post(start(), ALL).status_code == 302
    assert stored() == STORED


def test_consecutive_turns_of_one_speaker_are_coded_apart(start):
    client = start()
    said = [{"role": "supporter", "text": text} for text in ("I see.", "And then?")]
    Study.objects.get().conversations.update(turns=said)
    post(
        client, {"behaviour-1": "praise", "behaviour-2": "question", "topics": "none", "warmth": 1}
    )
    assert stored().items() >= {("behaviour-1", "praise"), ("behaviour-2", "question")}


def test_none_of_these_is_an_answer_and_no_tick_is_not(start):
    client = start()
    assert "Topics needs an answer" in post(client, ALL | {"topics": []}).text
    assert "exclude each other" in post(client, {"topics": ["none", "work"]}).text
    post(client, {"topics": "none"})
    assert stored()["topics"] == "none"


def test_unticking_every_box_clears_the_answer(start):
    client = start()
    post(client, ALL, "draft")
    post(client, {"topics": []}, "draft")
    assert draft().keys() == ALL.keys() - {"topics"}


def test_a_later_question_is_required_only_when_it_is_asked(start):
    client = start()
    assert "Depth in turn 2 needs an answer" in post(client, ALL | {"depth-2": ""}).text
    post(client, {"behaviour-2": "advice", "depth-2": "3"})
    assert stored().keys() == ALL.keys() - {"depth-2"}


def test_a_draft_loses_the_later_answer_and_its_quote(start):
    client = start(quotes="optional")
    post(client, ALL, "draft", **{"words-depth-2": "Words"})
    assert len(Submission.objects.get().draft["quotes"]) == 1
    change(client, {"behaviour-2": "advice"})
    change(client, {"behaviour-2": "reflection"})
    assert ("depth-2" in draft(), Submission.objects.get().draft["quotes"]) == (False, [])


def test_a_correction_withdraws_the_rating_and_keeps_its_history(start, manager):
    client = start(quotes="optional")
    post(client, ALL, **{"words-depth-2": "Words"})
    post(client, {"depth-2": "2"})
    post(client, {"behaviour-2": "advice"})
    assert ("depth-2" in stored(), Quote.objects.count()) == (False, 0)
    history = WithdrawnChange.objects.values_list("old_value", "is_withdrawal")
    assert list(history) == [(3, False), (2, True)]
    study = Study.objects.get()
    page = manager.get(f"/admin/studies/s/conversations/{study.conversations.get().pk}/")
    assert "No longer asked" in page.text
    rating_writes.erase_study(study)
    assert not WithdrawnChange.objects.exists()


def imported(write, *rows):
    text = "\n".join(["conversation_id,rater,turn,dimension,value", *(f"c,a,2,{r}" for r in rows)])
    file = write(text, f"{ImportRun.objects.count()}.csv")
    make.command("import_ratings", file, "--study", "s", "--kind", "expert", "--replace")
    return ImportRun.objects.latest("pk")


def test_undoing_imports_brings_back_what_they_withdrew(start, write):
    start()
    imported(write, "behaviour,reflection", "depth,1")
    deeper = imported(write, "behaviour,reflection", "depth,2")
    advice = imported(write, "behaviour,advice")
    assert stored() == {"behaviour-2": "advice"}
    with pytest.raises(Refusal, match="First undo"):
        undo(deeper)
    undo(advice)
    assert stored() == {"behaviour-2": "reflection", "depth-2": "2"}
    assert RatingChange.objects.filter(run=deeper).count() == 1
    undo(deeper)
    assert stored() == {"behaviour-2": "reflection", "depth-2": "1"}


def test_a_required_quote_is_for_chosen_options_and_asked_questions(start):
    client = start(quotes="required")
    answers = ALL | {"behaviour-2": "advice", "topics": "none", "warmth": "1"}
    assert post(client, answers).context["errors"] == [
        "Response in turn 1 needs a quote.",
        "Behaviour in turn 2 needs a quote.",
    ]


def test_an_open_page_survives_added_and_reordered_options(start):
    client = start()
    opened = filled(client, ALL)
    edited = CODING.replace('["work", "family", "health"]', '["money", "health", "family", "work"]')
    load_framework("coding.toml", edited.encode())
    assert client.post(URL, opened).status_code == 302
    assert stored()["topics"] == "health|work"


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ('type = "choices"', 'type = "choice"', "topics"),
        ('"change", "sustain"', '"commit", "sustain"', "response-1"),
        ('behaviour = ["reflection"]', 'behaviour = ["reflection", "praise"]', "depth-2"),
    ],
)
def test_an_open_page_cannot_store_an_answer_whose_meaning_changed(start, old, new, lost):
    client = start()
    opened = filled(client, ALL)
    load_framework("coding.toml", CODING.replace(old, new).encode())
    assert client.post(URL, opened).status_code == 422
    assert draft().keys() == ALL.keys() - {lost}


def test_a_page_is_sent_the_stored_answers_only_when_it_lacks_some(start):
    client = start()
    first = change(client, {"behaviour-2": "reflection"}, client.get(URL).context["digest"])
    second = change(client, {"depth-2": "2"}, first["X-Attune-Digest"])
    assert (first.status_code, second.status_code) == (204, 204)
    behind = change(client, {"topics": "family|work"}, first["X-Attune-Digest"]).json()
    assert behind.items() >= {("q-depth-2", "2"), ("q-topics", "work|family")}


@pytest.mark.parametrize("packed", ["{", "[]", '{"q-warmth": 3}', '{"q-topics": "love"}'])
def test_malformed_answers_are_refused(start, packed):
    client = start()
    sent = make.form(client, URL, "", "draft") | {"answers": packed}
    assert client.post(URL, sent).status_code == 422


def test_an_answer_to_a_question_that_the_turn_lacks_is_not_stored(start):
    change(start(), dict.fromkeys(["behaviour-1", "behaviour-02", "behaviour-4"], "advice"))
    assert Submission.objects.get().draft is None


def test_a_long_transcript_is_coded_in_parts_without_javascript(start):
    client = start(turns=30)
    for first in (1, 11, 21):
        steps = client.get(URL).context["steps"]
        assert [step.turn for step in steps] == list(range(first, first + 10))
        codes = {f"response-{n}": "neutral" for n in range(first, first + 10, 2)}
        codes |= {f"behaviour-{n + 1}": "advice" for n in range(first, first + 10, 2)}
        assert post(client, codes).status_code == 422
    assert 'value="advice" checked' in client.get(f"{URL}?part=2").text
    post(client, {"topics": "none", "warmth": "2"})
    assert len(stored()) == 32


def test_ticks_outlive_signing_in_again(start):
    client = start()
    sent, anonymous = filled(client, ALL, "draft"), Client()
    anonymous.post(URL, sent)
    anonymous.force_login(Submission.objects.get().rater.user)
    page = anonymous.get(URL).text
    assert ('value="work" checked' in page, 'value="health" checked' in page) == (True, True)


def test_the_previews_take_categories(start, manager):
    start()
    for path in ("/admin/studies/s/as-rater/?page=1", "/admin/frameworks/coding/try/?page=1"):
        assert 'type="checkbox" name="q-topics" value="none"' in manager.get(path).text
    path = "/admin/studies/s/as-rater/?page=1"
    assert manager.post(path, filled(manager, ALL, url=path)).status_code == 302
    assert not Rating.objects.exists()
