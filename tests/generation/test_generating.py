"""An assistant's run, by the command and in the browser."""

import json

import pytest

from frameworks.generation import runs
from frameworks.models import GenerationRun, Study
from tests import make
from tests.llm.endpoint import completion, error

PAGE = "/admin/studies/s/generate/"


def test_each_reply_becomes_a_conversation_that_is_rated_blind(study, contexts, generate, endpoint):
    endpoint.behave = lambda request: completion("<think>Hm.</think> That is hard.")
    generate("cedar")
    one = study.conversations.get(key="c3_cedar")
    assert one.turns == [
        {"role": "seeker", "text": "Trouble 3"},
        {"role": "supporter", "text": "That is hard."},
    ]
    assert one.metadata == {"topic": "t1", "context_id": "c3", "system": "cedar"}
    assert [m["role"] for m in endpoint.requests[0].body["messages"]] == ["system", "user"]
    assert Study.objects.get(slug="s").with_text == 8
    page = make.rater(study).get("/rate/s/", follow=True).text
    assert "That is hard." in page
    assert "cedar" not in page
    assert "Oh no" not in page


def test_a_run_resumes_and_repeats_nothing(study, contexts, generate, endpoint):
    dry = generate("cedar", "--dry-run")
    assert ("8 requests" in dry.said, json.loads(dry.out)[-1]["content"]) == (True, "Trouble 0")
    assert not endpoint.requests
    generate("cedar", "--limit", 3)
    assert "already replied to 3" in generate("cedar", "--limit", 3).said
    generate("cedar")
    assert [request.prompt for request in endpoint.requests] == [f"Trouble {n}" for n in range(8)]
    options = ["--study", "s", "--endpoint", "local", "--model", "other"]
    assert "is in use" in make.refusal("assistant", "cedar", *options)


@pytest.mark.slow
def test_failures_are_counted_by_system_wherever_it_has_a_figure(
    study, contexts, generate, endpoint, manager, write
):
    generate("cedar")
    failures = {
        "Trouble 1": completion("", "content_filter"),
        "Trouble 2": completion("I was about to", "length"),
        "Trouble 3": completion("\u200f \u200b"),
    }
    endpoint.behave = lambda request: failures.get(request.prompt, completion("Fine"))
    told = "olive failed on 3 of 8 contexts (1 cut off, 1 empty or in error and 1 filtered"
    said = generate("olive", run=make.refusal)
    assert told in said
    assert "3 requests to go. Run this again to resume." in said
    assert study.conversations.count() == 13

    make.command("measure", "--study", "s")
    rows = "".join(f"{c.key},e,expert,{c.pk % 5 + 1}\n" for c in study.conversations.all())
    make.command("import_ratings", write(f"id,rater,kind,empathy\n{rows}"), "--study", "s")
    for table in ("metrics", "metric_pairs", "estimates", "contrasts"):
        rows = make.report(table, "--study", "s")
        named = ["olive" in (r.get("system"), r.get("group"), r.get("versus")) for r in rows]
        assert any(named)
        assert [told in row["note"] for row in rows] == named, table
    assert told in manager.get("/admin/studies/s/report/metrics/").text
    assert "It failed on 3" in manager.get(PAGE).text
    failed = manager.get(f"{PAGE}{study.assistants.get(name='olive').pk}/")
    assert "The reply ran out of tokens." in failed.text

    endpoint.behave = lambda request: completion("Fine")
    assert "replied to 3 of 3" in generate("olive").said
    report = make.command("report", "methods", "--study", "s").out
    assert "to 3 of them only after a failure" in report
    assert "failed on" not in report


def test_an_endpoint_that_keeps_failing_stops_the_run_and_the_system_still_shows(
    study, contexts, generate, endpoint
):
    generate("cedar")
    endpoint.behave = lambda request: error(500)
    assert "keeps failing" in generate("olive", run=make.refusal)
    make.command("measure", "--study", "s", "--metrics", "words")
    _, olive = make.report("metrics", "--study", "s")
    assert (olive["system"], olive["n"], olive["value"]) == ("olive", 0, None)
    assert "failed on 5 of 5" in olive["note"]


def test_a_mistyped_model_can_be_corrected(study, contexts, generate, endpoint):
    endpoint.behave = lambda request: error(400, "No such model.")
    generate("cedar", run=make.refusal)
    make.command("assistant", "cedar", *["--study", "s", "--endpoint", "local", "--model", "right"])
    assert not study.assistants.get().generated.exists()


def test_a_reply_to_a_context_that_the_endpoint_cut_is_a_failure(study, write, generate):
    make.command("import_contexts", write(f"id,context\na,{'trouble ' * 3000}"), "--study", "s")
    assert "1 prompt truncated" in generate("cedar", run=make.refusal)
    assert not study.conversations.exists()


def test_a_context_that_opens_with_the_supporter_is_sent_as_in_the_training_file(
    study, write, generate, endpoint
):
    file = write('id,transcript\na,"Supporter: How was it?\nSeeker: Awful\nSupporter: Oh no"')
    make.command("import_conversations", file, "--study", "s")
    trained_on = json.loads(make.command("export", "--study", "s", "--layout", "chat").out)
    generate("cedar")
    _, *sent = endpoint.requests[0].body["messages"]
    assert [one["role"] for one in sent] == ["user", "assistant", "user"]
    assert sent == trained_on["messages"][:-1]
    assert study.conversations.get(key="a_cedar").turns[0]["text"] == "How was it?"


def test_the_references_can_be_rated_as_a_system(study, contexts, generate):
    generate("cedar")
    make.command("generate", "--study", "s", "--reference")
    assert study.conversations.get(key="c2_reference").turns[-1]["text"] == "Oh no 2"
    assert "No context has" in make.refusal("generate", "--study", "s", "--reference")
    make.command("measure", "--study", "s")
    rows = {row["metric"]: row for row in make.report("metrics", "--study", "s")}
    assert (rows["words"]["system"], rows["words"]["n"], rows["bleu"]["value"]) == (
        "reference",
        7,
        None,
    )
    assert "is itself a reference" in rows["bleu"]["note"]
    make.command("undo_import", "--study", "s", study.imports.first().pk)
    assert study.conversations.count() == 8


def test_an_id_that_is_taken_is_not_overwritten(study, contexts, generate, write):
    make.command("import_conversations", write("id,post,reply\nc0_cedar,Mine,Kept"), "--study", "s")
    generate("cedar", "--limit", 1)
    assert {key: turns[0]["text"] for key, turns in make.texts(study).items()} == {
        "c0_cedar": "Mine",
        "c0_cedar_2": "Trouble 0",
    }


def test_the_browser_queues_one_run_which_a_worker_does_in_parts(
    study, contexts, generate, endpoint, manager, monkeypatch
):
    generate("cedar", "--dry-run")
    form = {"assistant": study.assistants.get().pk, "base_url": endpoint.url, "limit": ""}
    assert "has changed" in manager.post(PAGE, form | {"base_url": "x"}, follow=True).text
    manager.post(PAGE, form)
    assert "already running" in manager.post(PAGE, form, follow=True).text
    run = GenerationRun.objects.get()
    monkeypatch.setattr("frameworks.llm.runs.ATTEMPT_SECONDS", 0.02)
    while run.is_busy:
        assert "of 8 requests" in manager.get(PAGE, {"run": run.pk}, HTTP_HX_REQUEST="true").text
        runs.work.call(run.pk, run.attempt)
        run.refresh_from_db()
    assert (run.state, run.answered, len(endpoint.requests)) == ("done", 8, 8)


def test_replies_can_be_discarded_until_one_is_rated(study, contexts, generate, manager):
    generate("cedar")
    make.command("measure", "--study", "s")
    url = f"{PAGE}{study.assistants.get().pk}/"
    assert "have changed" in manager.post(url, {"written": 3}, follow=True).text
    manager.post(url, {"written": 8})
    assert not study.conversations.exists()
    assert not study.assistants.get().is_used
    generate("cedar")
    make.rater(study).get("/rate/s/")
    assert "given to a rater" in manager.post(url, {"written": 8}, follow=True).text
    assert study.conversations.count() == 8


def test_a_study_with_chats_generates_nothing(frameworks, endpoint, write):
    make.command("create_study", "talk", "--framework", "sense7", "--chats")
    make.command("assistant", "cedar", *["--study", "talk", "--endpoint", "local", "--model", "m"])
    assert "would mix" in make.refusal("generate", "--study", "talk", "--assistant", "cedar")
    file = write("id,context\na,Hm")
    assert "takes no contexts" in make.refusal("import_contexts", file, "--study", "talk")


def test_the_next_round_keeps_the_references_and_tells_of_failures(
    study, contexts, generate, endpoint
):
    endpoint.behave = lambda request: completion("" if request.prompt == "Trouble 0" else "So")
    generate("cedar", run=make.refusal)
    make.command("next_round", "s2", "--from", "s")
    make.command("measure", "--study", "s2", "--metrics", "chrf")
    [row] = make.report("metrics", "--study", "s2")
    assert (row["n"], "failed on 1 of 8" in row["note"]) == (6, True)


def test_a_copy_of_the_study_tells_of_failures_and_can_ask_for_them(
    study, contexts, generate, endpoint
):
    endpoint.behave = lambda request: completion("" if request.prompt == "Trouble 0" else "So")
    generate("cedar", run=make.refusal)
    make.command("next_round", "s2", "--from", "s")
    for source in ("s", "s2"):
        slug = f"copy_{source}"
        make.command("create_study", slug, "--framework", "aeconvs", "--conversations-from", source)
        make.command("measure", "--study", slug, "--metrics", "words")
        assert "failed on 1 of 8" in make.report("metrics", "--study", slug)[0]["note"]
    endpoint.behave = lambda request: completion("So")
    assert "1 of 1" in make.command("generate", "--study", slug, "--assistant", "cedar").said


@pytest.mark.parametrize("column", ["model", "system_name", "Chatbot"])
def test_generated_systems_are_compared_with_imported_ones(
    study, contexts, generate, write, column
):
    replies = write(f"id,post,reply,{column}\n1,Trouble 0,So,a\n2,Trouble 0,Oh,b")
    make.command("import_conversations", replies, "--study", "s")
    assert "would mix" in generate("a", run=make.refusal)
    generate("cedar")
    generate("olive")
    assert systems_measured() == ["a", "b", "cedar", "olive"]


@pytest.mark.parametrize("column", ["model", "system_name"])
def test_a_column_of_the_contexts_is_not_taken_for_the_system(study, generate, write, column):
    make.command("import_contexts", write(f"id,context,{column}\na,Hm,x\nb,Ha,y"), "--study", "s")
    generate("cedar")
    assert systems_measured() == ["cedar"]


def test_a_system_prompt_is_no_system_and_a_ticket_is_no_reference(study, generate, write):
    rows = "".join(f"{n},Trouble {n},Oh no,{'Be kind. ' * 10},T-{n}\n" for n in range(4))
    make.command(
        "import_conversations", write(f"id,post,reply,system,reference\n{rows}"), "--study", "s"
    )
    generate("cedar", "--hold-back", 2)
    assert set(study.contexts.values_list("reference", flat=True)) == {"Oh no"}
    assert systems_measured() == ["cedar", "reference"]


def systems_measured():
    make.command("measure", "--study", "s", "--metrics", "words")
    return [row["system"] for row in make.report("metrics", "--study", "s")]
