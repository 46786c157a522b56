"""The operator's list of models, and similarity from an endpoint. See also tests/local_models/."""

from collections import Counter

import pytest
from sklearn.metrics.pairwise import cosine_similarity

from frameworks.metrics import listed_models
from tests import make
from tests.judges.conftest import endpoint  # noqa: F401
from tests.llm.endpoint import error
from tests.metrics.steps import ARABIC, ENGLISH, figures, measure, measurements, study_of

LISTED = '[remote]\nmetric = "similarity"\nendpoint = "local"\nname = "e"\n'


@pytest.fixture
def listed(frameworks, settings):
    yield (path := settings.ATTUNE_HOME / "models.toml").write_text
    path.unlink(missing_ok=True)


def vector(text):
    """Embed a text as a model would that silently reads only the first 300 characters."""
    counts = Counter(ord(character) % 40 for character in text[:300])
    return [counts[place] for place in range(40)]


def embed(request):
    texts = request.body["input"]
    if max(map(len, texts)) > 1000:
        return error(400, "Too long.")
    rows = [{"index": at, "embedding": vector(text)} for at, text in enumerate(texts)]
    return 200, {"data": rows[::-1]}, {}


def test_an_endpoints_embeddings_give_cosines_and_long_texts_are_reported(listed, endpoint):  # noqa: F811
    listed(LISTED)
    endpoint.behave = embed
    study_of([ENGLISH[0], ARABIC[3], ("Oh", "so " * 200, "so " * 500), ("Oh", "so " * 90, "")])
    measure("--metrics", "similarity")
    each = {key: found for (key, _), found in measurements().items()}
    for key, (reference, reply, _) in (("c0_a", ENGLISH[0]), ("c1_a", ARABIC[3])):
        cosine = cosine_similarity([vector(reply)], [vector(reference)]).item()
        assert each[key] == (pytest.approx(cosine), "")
    assert [each[key][1] for key in ("c2_a", "c3_a")] == ["A text was cut by the endpoint", ""]
    assert each["c2_b"] == ("", "The endpoint refused a text, which may be too long for its model")
    assert "cut by the endpoint (1 of 4)" in figures()["a", "similarity"]["note"]
    sent = len(endpoint.requests)
    measure("--metrics", "similarity")
    assert ENGLISH[0][0] not in str([request.body for request in endpoint.requests[sent:]])


def test_a_text_too_long_for_llama_cpp_stops_nothing_and_is_tried_again(listed, endpoint):  # noqa: F811
    listed(LISTED)
    too_long = error(500, "input (726 tokens) is too large to process. increase the physical batch")
    endpoint.behave = lambda r: too_long if max(map(len, r.body["input"])) > 200 else embed(r)
    study_of([("Oh", "so " * 80, "Fine")])
    measure("--metrics", "similarity")
    assert [bool(note) for _, note in measurements().values()] == [True, False]
    endpoint.behave = embed
    measure("--metrics", "similarity")
    assert [note for _, note in measurements().values()] == ["", ""]


def test_two_models_are_two_metrics(listed, endpoint):  # noqa: F811
    listed(LISTED + LISTED.replace("remote", "other").replace('"e"', '"f"'))
    endpoint.behave = embed
    study_of(ENGLISH)
    measure("--metrics", "similarity")
    measure("--metrics", "similarity", "--model", "other")
    assert {metric: row["signature"].split("|")[1] for (_, metric), row in figures().items()} == {
        "similarity": "model:e",
        "similarity@other": "model:f",
    }


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (error(400, "Not an embedding model."), "local gives no embeddings"),
        (error(500), "local keeps failing"),
        ((200, {"data": [{"embedding": [1]}]}, {}), "not an embedding for each text"),
        ((200, "<html>", {}), "not an embedding for each text"),
    ],
)
def test_an_endpoints_fault_is_not_stored_as_a_texts(listed, endpoint, answer, message):  # noqa: F811
    listed(LISTED)
    endpoint.behave = lambda request: answer
    study_of(ENGLISH)
    assert message in measure("--metrics", "similarity", run=make.refusal)
    assert measurements() == {}


def test_without_the_extra_the_page_and_the_command_say_how_to_add_it(listed, manager, monkeypatch):
    monkeypatch.setattr(listed_models, "has_extra", lambda: False)
    study_of(ENGLISH)
    assert 'pip install ".[models]"' in measure("--metrics", "bleu,bertscore", run=make.refusal)
    assert "pip install &quot;.[models]&quot;" in manager.get("/admin/studies/s/measure/").text


def test_the_browser_can_choose_only_a_listed_model(listed, manager, tmp_path):
    study = study_of(ENGLISH)
    page = manager.post(
        "/admin/studies/s/measure/", {"model": f"perplexity:{tmp_path}"}, follow=True
    )
    assert "There is no model" in page.text
    assert not study.measuring_runs.exists()


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ('name = "a/b"', "needs a metric"),
        ('metric = "bertscore"', "either a name, or a folder"),
        ('metric = "bertscore"\nname = "https://example.org/m"', "like publisher/model"),
        ('metric = "perplexity"\nname = "m"\nendpoint = "local"', "only similarity"),
        ('metric = "perplexity"\nname = "m"\ntrust_remote_code = true', "cannot take that"),
        ("metric = ", "is not a TOML file"),
    ],
)
def test_a_fault_in_the_list_is_named(listed, manager, table, message):
    listed(f"[m]\n{table}")
    study_of(ENGLISH)
    assert message in measure("--metrics", "bertscore", run=make.refusal)
    assert message in manager.get("/admin/studies/s/measure/").text
    assert "words: 12" in measure().said
