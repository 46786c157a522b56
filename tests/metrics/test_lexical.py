"""The metrics that need no model, against their reference libraries."""

import unicodedata
from itertools import pairwise
from types import SimpleNamespace

import pytest
import sacrebleu
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from frameworks.metrics import lexical
from frameworks.metrics.texts import Texts
from frameworks.normalising import normalised
from tests import make
from tests.metrics.steps import ARABIC, ENGLISH, figures, measure, measurements, study_of

pytestmark = pytest.mark.usefixtures("frameworks")


def words(text):
    return "".join(c if c.isalnum() else " " for c in text.lower()).split()


@pytest.mark.parametrize("rows", [ENGLISH, ARABIC], ids=["English", "Arabic"])
def test_each_metric_equals_its_library(rows):
    study_of(rows)
    measure()
    table, each = figures(), measurements()
    rouge = RougeScorer(
        ["rougeL"], tokenizer=None if rows is ENGLISH else SimpleNamespace(tokenize=words)
    )
    references, *systems = (
        [text.translate(str.maketrans("،؟", ",?")) for text in column]
        for column in zip(*rows, strict=True)
    )
    for system, replies in zip("ab", systems, strict=True):
        pairs, bleu = list(zip(replies, references, strict=True)), sacrebleu.BLEU(tokenize="intl")
        tokens = [word for reply in replies for word in words(reply)]
        bigrams = [pair for own in map(words, replies) for pair in pairwise(own)]
        expected = {
            "bleu": bleu.corpus_score(replies, [references]).score,
            "chrf": sacrebleu.corpus_chrf(replies, [references]).score,
            "rouge_l": sum(rouge.score(ref, own)["rougeL"].fmeasure for own, ref in pairs) / 6,
            "distinct_1": len(set(tokens)) / len(tokens),
            "distinct_2": len(set(bigrams)) / len(bigrams),
            "words": sum(len(reply.split()) for reply in replies) / 6,
        }
        assert {name: table[system, name]["value"] for name in expected} == pytest.approx(expected)
        assert table[system, "bleu"]["signature"].startswith(f"{bleu.get_signature()} norm:nfkc")
        for n, (reply, reference) in enumerate(pairs):
            assert [each[f"c{n}_{system}", name][0] for name in ("bleu", "chrf")] == [
                pytest.approx(sacrebleu.sentence_bleu(reply, [reference], tokenize="intl").score),
                pytest.approx(sacrebleu.sentence_chrf(reply, [reference]).score),
            ]


@given(*[st.lists(st.sampled_from(["a", "B", "cc", "d4", "it's"]), min_size=1).map(" ".join)] * 2)
def test_rouge_l_equals_rouge_score(reply, reference):
    [found] = lexical.RougeL().score([Texts([], reply, reference)])
    expected = RougeScorer(["rougeL"]).score(reference, reply)["rougeL"].fmeasure
    assert found.value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("reply", "reference"),
    [
        ("أَنَا آسِفٌ جِدًّا، هٰذَا صَعْبٌ عَلَيْكَ.", "أنا آسف جدا، هذا صعب عليك."),
        ("أنا آســـف جدا, هل أنت بخير?", "\u200fأنا آسف جدا، هل أنت بخير؟"),
        (unicodedata.normalize("NFD", "أنا آسف، مؤلم أن تسأل"), "أنا آسف، مؤلم أن تسأل"),
        ("ﻻ بد أن ذلك صعب", "لا بد أن ذلك صعب"),
        ("It’s “so” hard —  I know", 'It\'s "so" hard - I know'),
    ],
)
def test_texts_that_differ_only_in_form_get_full_marks(reply, reference):
    study_of([(reference, reply), (reply, reference)])
    measure()
    table = figures()
    assert [table["a", name]["value"] for name in ("bleu", "chrf", "rouge_l")] == pytest.approx(
        [100, 100, 1]
    )


def test_words_are_found_in_every_script_and_letters_are_not_merged():
    assert lexical.words_in("मुझे खेद है, 很难 Straße 🎉") == ["मुझे", "खेद", "है", "很", "难", "straße"]
    assert len({normalised(text) for text in ("أن", "إن", "ان", "آن")}) == 4


def test_what_cannot_be_measured_has_a_reason_and_is_in_no_figure():
    study_of([("Oh no", ""), ("", "So sad"), ("Oh no", "🎉"), ("Oh no", "Oh"), ("Oh no", "Oh no")])
    assert "The reply is empty (1)." in measure().said
    each, table = measurements(), figures()
    assert {each["c0_a", metric] for _, metric in each} == {("", "The reply is empty")}
    assert each["c1_a", "bleu"] == ("", "The context has no reference")
    assert each["c1_a", "words"] == (2, "")
    assert each["c2_a", "rouge_l"] == ("", "The reply has no words")
    assert each["c3_a", "distinct_2"] == ("", "The reply has only one word")
    row = table["a", "rouge_l"]
    assert (row["n"], row["value"]) == (2, pytest.approx((2 / 3 + 1) / 2))
    assert "The context has no reference (1 of 5)" in row["note"]


def test_an_earlier_turn_is_not_taken_for_a_missing_reply(write):
    make.command("create_study", "s", "--framework", "aeconvs")
    context = '"Seeker: Hm\nSupporter: Go on\nSeeker: I failed"'
    make.command(
        "import_contexts", write(f"id,context,reference\nc,{context},Ouch"), "--study", "s"
    )
    replies = write(f"context_id,system,context,reply\nc,a,{context},\nc,b,{context},Ouch")
    make.command("import_conversations", replies, "--study", "s")
    closed = write('id,transcript\nd,"Seeker: Hm\nSupporter: Go on then\nSeeker: Bye"')
    make.command("import_conversations", closed, "--study", "s")
    measure("--metrics", "words")
    assert list(measurements().values()) == [("", "The reply is empty"), (1, ""), (3, "")]


def test_only_new_or_changed_texts_are_measured_and_an_outdated_value_never_shows(write, manager):
    study = study_of(ENGLISH)
    measure()
    before = measurements()
    assert measure().said.count("0 conversations read, and 12 already measured") == 6
    file = write(f'id,context,reference\nc0,Trouble 0,"{ENGLISH[0][1]}"')
    make.command("import_contexts", file, "--study", "s")
    assert before.keys() - measurements().keys() == {
        (key, name) for key in ("c0_a", "c0_b") for name in ("bleu", "chrf", "rouge_l")
    }
    assert "Not measured (1 of 6)" in figures()["a", "bleu"]["note"]
    assert (
        "2 conversations are new or changed" in manager.get("/admin/studies/s/report/metrics/").text
    )
    said = measure().said
    assert "bleu: 2 conversations read" in said
    assert "words: 0 conversations read" in said
    assert measurements()["c0_a", "bleu"][0] == pytest.approx(100)

    study.metrics.filter(name="chrf").update(signature="an older sacreBLEU")
    assert "chrf: 12 conversations read, and 0 already measured. Its signature" in measure().said


def test_bad_requests_are_refused():
    make.command("create_study", "s", "--framework", "aeconvs")
    assert "no replies to measure" in measure(run=make.refusal)
    assert "There is no metric “meteor”" in measure("--metrics", "meteor", run=make.refusal)
