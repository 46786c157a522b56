"""A file that differs from the study: what is shown, and what is kept or overwritten."""

import pytest

from frameworks.exchange.imports.undo import undo
from frameworks.models import Measurement, Quote
from frameworks.studies.setup import create_study
from tests import make

FIELD = make.INPUTS / "field"


@pytest.fixture
def s(frameworks):
    return create_study("s", "empatheticdialogues")


@pytest.fixture
def load(s, write):
    def load(what, content, *options, run=make.command):
        return run(f"import_{what}", write(content), "--study=s", *options)

    return load


def replies(study):
    return {key: turns[-1]["text"] for key, turns in make.texts(study).items()}


def scores(study):
    found = Measurement.objects.values_list("conversation__key", "metric__name", "value")
    return {(key, metric): value for key, metric, value in found}


def references(study):
    return dict(study.contexts.values_list("key", "reference"))


KINDS = {  # the header; what the study holds; the file; the words shown; how to look
    "conversations": ("id,post,reply", "x,Hi,Oh no", "x,Hi,Oh yes\ny,Ho,So", "“Oh yes”", replies),
    "contexts": ("id,context,reference", "x,Hi,Oh", "x,Hi,Ah\ny,Ho,So", "“Ah”", references),
    "ratings": ("id,rater,empathy", "a,r,1", "a,r,2\nb,r,3", "the file has 2", make.stored),
    "measurements": ("id,bleu", "a,0.1", "a,0.2\nb,0.3", "0.2 in the file", scores),
}


@pytest.mark.parametrize("what", KINDS)
def test_every_importer_shows_what_differs_and_keeps_or_overwrites_it(s, load, what):
    header, old, new, words, look = KINDS[what]
    load("conversations", "id,post,reply\na,One,Two\nb,Three,Four")
    load(what, f"{header}\n{old}")
    before, file = look(s), f"{header}\n{new}"
    said = load(what, file, run=make.refusal)
    assert [one in said for one in (words, "--replace", "--keep-existing")] == [True] * 3
    assert "either" in load(what, file, "--replace", "--keep-existing", run=make.refusal)

    assert "1 different and kept" in load(what, file, "--keep-existing").said
    kept = look(s)
    assert (kept | before, len(kept)) == (kept, len(before) + 1)
    assert "Nothing changed" in load(what, file, "--keep-existing").said

    load(what, file, "--replace")
    assert sum(value != kept[key] for key, value in look(s).items()) == 1
    undo(s.imports.first())
    assert look(s) == kept


def test_the_words_that_differ_are_shown_however_late_they_come(load):
    start = "word " * 200
    load("conversations", f"id,post,reply\nt,Hi,{start}your forum post")
    said = load("conversations", f"id,post,reply\nt,Hi,{start}your post", run=make.refusal)
    assert "In turn 2, the study has “…word word your forum post”" in said
    assert "the file has “…word word your post”" in said


def test_of_two_files_in_one_import_the_first_text_can_be_kept(s):
    files = [FIELD / f"same_id_text_{n}.csv" for n in (1, 2)]
    assert "your forum post" in make.refusal("import_conversations", *files, "--study=s")
    make.command("import_conversations", *files, "--study=s", "--keep-existing")
    assert "forum" in replies(s)["t1"]


def test_keeping_the_text_still_adds_metadata(s, load):
    load("conversations", "id,post,reply,topic\na,Hi,Oh,work")
    load("conversations", "id,post,reply,topic,age\na,Hi,Ah,home,30", "--keep-existing")
    assert s.conversations.get().metadata == {"topic": "work", "age": "30"}
    assert replies(s) == {"a": "Oh"}


def test_a_kept_rating_does_not_get_the_quotes_of_another_value(load):
    load("conversations", "id,post,reply\na,Hi,Oh dear")
    load("ratings", "id,rater,empathy\na,r,1")
    load("ratings", "id,rater,empathy,empathy_quote\na,r,5,dear", "--keep-existing")
    assert Quote.objects.count() == 0


def test_ratings_pass_to_other_words_only_if_the_user_says_that_they_hold(s, load):
    load("conversations", "id,post,reply\na,Hi,Oh Ana")
    load("ratings", "id,rater,empathy\na,r,4")
    file = "id,post,reply\na,Hi,Oh NAME"
    said = load("conversations", file, "--replace", run=make.refusal)
    assert ("1 rating" in said, "--keep-ratings" in said, replies(s)) == (
        True,
        True,
        {"a": "Oh Ana"},
    )
    load("conversations", file, "--replace", "--keep-ratings")
    assert (replies(s), make.stored(s)) == ({"a": "Oh NAME"}, {("a", "r", "empathy"): 4})


def test_what_0_2_0_recorded_of_an_import_is_still_undone(s, load):
    load("conversations", "id,post,reply\na,Hi,Oh")
    for what, header, old, new in (
        ("measurements", "id,bleu", "a,0.1", "a,0.2"),
        ("contexts", "id,context,reference", "x,Hi,Old", "x,Hi,New"),
    ):
        load(what, f"{header}\n{old}")
        load(what, f"{header}\n{new}", "--replace")
        run = s.imports.first()
        [(pk, was)] = run.before[what].items()
        was["run_id"] = was.pop("run")
        run.before[what][pk] = (
            [was["value"], was["run_id"], was["digest"]] if "value" in was else was
        )
        run.save()
        undo(run)
    assert (scores(s), references(s)) == ({("a", "bleu"): 0.1}, {"x": "Old"})


@pytest.mark.parametrize(("what", "header"), [("ratings", "empathy"), ("measurements", "bleu")])
def test_ids_that_lost_their_zeros_are_matched_where_only_one_fits(s, load, what, header):
    load("conversations", "id,post,reply\n001,A,B\n2,C,D\n03,E,F\n003,G,H")
    file = f"id,{header}\n1,4\n002,3"
    said = load(what, file, run=make.refusal)
    assert ("but has “001”" in said, said.count("--match-zeros")) == (True, 1)
    said = load(what, f"{file}\n3,5", "--match-zeros", run=make.refusal)
    assert "any of “003” and “03”" in said or "any of “03” and “003”" in said
    load(what, file, "--match-zeros")
    assert {key[0]: n for key, n in (make.stored(s) | scores(s)).items()} == {"001": 4, "2": 3}


@pytest.mark.parametrize(
    "content",
    [
        'id,scores\na,"{""bleu"": 0.5, ""chrf"": 2}"',
        "id,scores\na,\"{'bleu': 0.5, 'chrf': 2}\"",
        '[{"id": "a", "scores": [{"metric": "bleu", "value": 0.5}, '
        '{"metric": "chrf", "value": 2}]}]',
    ],
)
def test_measurements_in_records_and_lists_need_no_option(s, load, content):
    load("conversations", "id,post,reply\na,Hi,Oh")
    load("measurements", content)
    found = {metric.removeprefix("scores."): value for (_, metric), value in scores(s).items()}
    assert found == {"bleu": 0.5, "chrf": 2}


def test_a_folder_stands_for_its_files(s, tmp_path):
    (folder := tmp_path / "chats").mkdir()
    assert "no files" in make.refusal("import_conversations", folder, "--study=s")
    for name in ("b", "a"):
        (folder / f"{name}.csv").write_text(f"id,post,reply\n{name},Hi,Oh")
    (folder / ".DS_Store").write_bytes(b"\0\1")
    (folder / "old").mkdir()
    assert "folder within a folder" in make.refusal("import_conversations", folder, "--study=s")
    (folder / "old").rmdir()
    make.command("import_conversations", folder, "--study=s")
    assert [name for name, _ in s.imports.get().files] == ["a.csv", "b.csv"]
