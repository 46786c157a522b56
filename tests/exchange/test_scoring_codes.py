"""`attune score` on files of categories."""

import json

import pytest
from sklearn.metrics import cohen_kappa_score

from tests import make

A = ["ask", "ask", "advise", "none", "reflect", "ask", "reflect", "none", "advise", "ask"] * 2
B = ["ask", "Advise", "advise", "none", "reflect", "ask", "ask", "none", "advise", "ASK"] * 2
ROWS = list(enumerate(zip(A, B, strict=True)))
BY_RATER = "id,ana,ben\n" + "".join(f"u{n},{a},{b}\n" for n, (a, b) in ROWS)


def kappas(file, *options):
    out = make.command("score", file, "--format", "json", *options).out
    return {row.get("option") or "": row["kappa"] for row in json.loads(out)}


@pytest.mark.parametrize(
    "text",
    [
        BY_RATER,
        "id,speaker,text,ana,ben\n"
        + "".join(f"u{n},T,I see what you mean {n}.,{a},{b}\n" for n, (a, b) in ROWS),
        "id,coder,code\n" + "".join(f"u{n},ana,{a}\nu{n},ben,{b}\n" for n, (a, b) in ROWS),
        "id,rater,dimension,value\n"
        + "".join(f"{n},ana,act,{a}\n{n},ben,act,{b}\n" for n, (a, b) in ROWS),
        BY_RATER.lower()
        .replace("ask", "1")
        .replace("advise", "2.0")
        .replace("reflect", "3")
        .replace("none", "0"),
    ],
)
def test_kappa_is_unweighted_over_the_codes_in_the_file(write, text):
    found = kappas(write(text), "--type", "choice")
    assert found[""] == pytest.approx(cohen_kappa_score(A, [one.lower() for one in B]))
    assert len(found) == 5


def test_several_codes_are_each_compared(write):
    cells = [("a|b", "b"), ("none", "none"), ("a", "a, b"), ("b", "b"), ("a", "['a']")] * 4
    text = "id;r1;r2\n" + "".join(f"u{n};{a};{b}\n" for n, (a, b) in enumerate(cells))
    found = kappas(write(text), "--type", "choices")
    assert found.keys() == {"", "a", "b"}
    assert found["a"] == pytest.approx(cohen_kappa_score([1, 0, 1, 0, 1], [0, 0, 1, 0, 1]))
    assert "--type choices" in make.refusal("score", write(text), "--type", "choice")


def test_a_column_with_other_words_is_not_taken_for_a_rater(write):
    text = "id,site,ana,ben\n" + "".join(f"u{n},x{n % 2},{a},{b}\n" for n, (a, b) in ROWS)
    assert "column site: it may be one more rater" in make.refusal(
        "score", write(text), "--type", "choice"
    )


@pytest.mark.parametrize("options", [(), ("--scale", "1-5")])
def test_codes_without_a_type_get_a_message_that_names_it(write, options):
    assert "--type choice" in make.refusal("score", write(BY_RATER), *options)


@pytest.mark.parametrize("slip", ["reflct", "relfect", "Reflects", "reflekt"])
@pytest.mark.parametrize(("type", "beside"), [("choice", ""), ("choices", "|ask")])
def test_a_misspelt_code_is_asked_about(write, slip, type, beside):
    right = kappas(write(f"{BY_RATER}u99,reflect{beside},reflect\n"), "--type", type)
    file = write(f"{BY_RATER}u99,{slip}{beside},reflect\n")
    message = make.refusal("score", file, "--type", type)
    assert f'--label "rating: {slip}=reflect"' in message
    assert kappas(file, "--type", type, f"--label=rating: {slip}=reflect") == right
    assert slip in kappas(file, "--type", type, f"--label=rating: {slip}={slip}")


def test_codes_that_are_alike_by_design_are_not_asked_about(write):
    codes = "CR", "SR", "level1", "level2", "topic a", "topic_b", "reason+", "reason-", "direct"
    rows = "".join(f"u{n},{one},{one}\n" for n, one in enumerate([*codes, "indirect"] * 2))
    assert len(kappas(write("id,r1,r2\n" + rows), "--type", "choice")) == 11


def test_two_codes_in_a_cell_are_not_taken_for_a_third(write):
    file = write(BY_RATER + "u99,ask;advise,ask\n")
    assert "--type choices" in make.refusal("score", file, "--type", "choice")
