"""Importing scores that were computed elsewhere, with `import_measurements`."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests import make
from tests.metrics.steps import ENGLISH, figures, measure, measurements, study_of

EXPECTED = {("c0_a", "comet"): (0.25, ""), ("c0_b", "comet"): (-1234.5, "")}


@pytest.fixture
def study(frameworks):
    return study_of(ENGLISH)


@pytest.fixture
def load(study, write):
    def load(content, *more, run=make.command):
        return run("import_measurements", write(content), "--study", "s", *more)

    return load


@pytest.mark.parametrize(
    "content",
    [
        "conversation_id,metric,value\nc0_a,comet,0.25\nc0_b,Comet,-1234.5\nc1_a,comet,NaN",
        ",id,reply,comet\n0,c0_a,So sad,2.5e-1\n1,c0_b,Oh,-1234.5\n2,c1_a,Hm,",
        "system,context_id,comet\na,c0,0.25\nb,c0,−1234.5",
        "id,model,comet\nc0,a,.25\nc0,b,-1234.5",
        "Reply,,Scores\nid,reply,comet\nc0_a,So sad,0.25\nc0_b,Oh,-1234.5",
        "id,metric,value\nc0_a,comet,０．２５\nc0_b,comet.,-1\u202f234.5\nc1_a,comet,N/A",
        "id;comet\nc0_a;0,25\nc0_b;-1.234,5",
        'id,comet\nc0_a,0.25\nc0_b,"-1,234.5"',
        "id,comet\nc0_a,٠٫٢٥\nc0_b,'-1234.5",
        '[{"id": "c0_a", "comet": 0.25}, {"id": "c0_b", "comet": -1234.5}]',
    ],
)
def test_each_shape_gives_the_same_measurements(load, content):
    load(content)
    assert measurements() == EXPECTED
    assert "Nothing changed" in load(content).said
    assert figures()["b", "comet"]["signature"] == "imported"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,comet\nc0_a,1\nc0_b,2\nc1_a,high", "line 4, column comet: “high” is not a number"),
        ("id,metric,value\nc0_a,ppl,inf", "“inf” is not a number"),
        ("id,comet\nc0_a,45%", "“45%” is not a number"),
        ("id,comet\nc0_a,1e400", "is not a number"),
        ("id,comet\nc0-a,1", "The nearest known id is “c0_a”"),
        ("id,comet\nc0_a,1\nc0_a,2", "has another comet on line 2"),
        ("id,comet,comet\nc0_a,1,2", "twice in the header"),
        ('id,comet\nc0_a,"1,234"', "--decimal-mark"),
        ("id;comet;ppl\nc0_a;0,71;12.345", "--decimal-mark"),
        ("context_id,system,comet\nc0,z,1", "no conversation “c0_z”"),
        ("id,metric,value\nc0_a,,1", "cannot name a metric"),
        ("id,metric\nc0_a,comet", "no column holds the value"),
        ("id,note\nc0_a,Fine", "no column holds numbers"),
        ("comet\n1", "no column holds an id"),
    ],
)
def test_a_bad_file_names_its_fault_and_stores_nothing(load, content, message):
    assert message in load(content, run=make.refusal)
    assert measurements() == {}


def test_options_answer_its_questions(load):
    load('id,a\nc0_a,"1,234"\nunknown,1', "--decimal-mark", "point", "--skip-unknown")
    load('id,b\nc0_a,"1,234"', "--decimal-mark", "comma")
    assert measurements() == {("c0_a", "a"): (1234, ""), ("c0_a", "b"): (1.234, "")}


def test_replacing_and_undoing(study, load):
    load("id,comet\nc0_a,0.25\nc0_b,-1234.5")
    again = "id,comet,other\nc0_a,9,1"
    assert "has the comet 0.25 in the study" in load(again, run=make.refusal)
    load(again, "--replace")
    assert measurements()["c0_a", "comet"] == (9, "")
    last, first, conversations = study.imports.values_list("pk", flat=True)
    assert "First undo" in make.refusal("undo_import", "--study", "s", first)
    assert "First undo" in make.refusal("undo_import", "--study", "s", conversations)
    make.command("undo_import", "--study", "s", last)
    assert measurements() == EXPECTED
    make.command("undo_import", "--study", "s", first)
    assert not study.metrics.exists()
    measure()
    make.command("undo_import", "--study", "s", conversations)
    assert not study.metrics.exists()


def test_imported_and_computed_values_never_share_a_name(load):
    load("id,bleu\nc0_a,0.5")
    measure("--metrics", "bleu,words")
    assert {metric for _, metric in measurements()} == {"bleu", "bleu@attune", "words"}
    assert "Attune computes words" in load("id,words\nc0_a,99", "--replace", run=make.refusal)


def test_an_export_imports_into_another_study(load, write):
    measure()
    load("id,comet\nc0_a,0.25\nc0_b,-1234.5")
    export = "export", "--layout", "measurements", "--study"
    exported = make.command(*export, "s").out
    assert "Nothing changed" in load(exported).said
    study_of(ENGLISH, "copy")
    make.command("import_measurements", write(exported), "--study", "copy")
    before, after = (make.records(text) for text in (exported, make.command(*export, "copy").out))
    assert [list(row.values())[:3] for row in after] == [list(row.values())[:3] for row in before]


def test_the_preview_shows_each_metrics_range(study, manager):
    file = SimpleUploadedFile("m.csv", b"id,<i>comet\nc0_a,0.25\nc0_b,-1234.5")
    url = manager.post("/admin/studies/s/data/", {"what": "measurements", "file": file}).url
    page = manager.get(url)
    assert page.context["found"]["metrics"] == [["<i>comet", 2, "-1234.5", "-617.125", "0.25"]]
    assert measurements() == {}
    manager.post(url, {"confirm": "", "attempt": page.context["job"].attempt})
    table = manager.get("/admin/studies/s/report/metrics/").text
    assert "&lt;i&gt;comet" in table
    assert "<i>" not in page.text + table


def test_a_score_goes_with_its_reply(study, load, write):
    load("id,bleu\nc0_a,0.026")
    assert "0.026" in make.command("report", "metrics", "--study", "s").out
    other = write("context_id,system,context,reply\nc0,a,Trouble 0,Another")
    make.command("import_conversations", other, "--study", "s", "--replace")
    assert measurements() == {}
    assert "1 new" in load("id,bleu\nc0_a,0.026").said
    assert measurements() == {("c0_a", "bleu"): (0.026, "")}
    make.command("undo_import", "--study", "s", study.imports.first().pk)
    assert measurements() == {}


def test_a_reply_with_an_id_of_its_own_is_found_by_context_and_system(load, write):
    own = write("id,context_id,system,post,reply\n71,c9,a,Hm,So\nc9_a,c8,b,Ha,Oh")
    make.command("import_conversations", own, "--study", "s")
    load("context_id,system,comet\nc9,A,1")
    assert measurements() == {("71", "comet"): (1, "")}


def test_a_context_that_lost_its_zeros_is_matched_on_request(load, write):
    replies = "id,context_id,system,post,reply\nx,007,a,Hm,So\ny,007,b,Hm,Oh"
    make.command("import_conversations", write(replies), "--study", "s")
    content = "context_id,system,comet\n7,a,1\n7,b,2"
    assert "no conversation “7_a”" in load(content, run=make.refusal)
    load(content, "--match-zeros")
    assert measurements() == {("x", "comet"): (1, ""), ("y", "comet"): (2, "")}

    another = "id,context_id,system,post,reply\nz,07,a,Ha,No"
    make.command("import_conversations", write(another), "--study", "s")
    assert "several replies to “7”: x and z" in load(content, "--match-zeros", run=make.refusal)
