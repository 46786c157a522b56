"""What the charts draw."""

import re
from xml.etree import ElementTree

import pytest

from frameworks.reports.output.charts import spreads
from tests import make

ANSWERS = [1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 2, 4]


def drawn(name, *options):
    return ElementTree.fromstring(make.command("chart", name, *options).out)


def labels(svg, start):
    found = (element.get("aria-label", "") for element in svg.iter())
    return [label for label in found if label.startswith(start)]


def test_the_length_chart_is_in_the_unit_of_its_table(frameworks):
    make.study_of({"a": [1, 2, 3, 4, 5]})
    [row] = make.report("length_bias")
    assert row["slope"] == pytest.approx(1)
    dot = "Points per word (95% interval): 1; dimension: Validating emotions"
    assert dot in labels(drawn("length_bias"), "Points")


@pytest.mark.parametrize(("raters", "axes"), [("abcde", 5), ("abcdefgh", 4)])
def test_each_plot_has_an_axis_if_the_last_row_is_not_full(frameworks, raters, axes):
    make.study_of(dict.fromkeys(raters, ANSWERS))
    assert len(labels(drawn("length_bias"), "X-axis")) == axes


@pytest.mark.parametrize("end", ["x" * 10, "😀" * 10, "x" + "😀" * 10])
def test_a_long_name_is_shortened_on_an_axis(frameworks, end):
    make.study_of({"a": ANSWERS, "b": ANSWERS, "n" * 40 + end: ANSWERS}, gold="ab")
    [text] = [text for text in drawn("verdicts").itertext() if text.startswith("nnn")]
    assert text.endswith("…")
    assert len(text) <= 46


def test_a_box_plot_without_its_dots_has_the_same_boxes(frameworks, monkeypatch):
    shifted = {f"r{n}": ANSWERS[n:] + ANSWERS[:n] for n in range(7)}
    make.study_of(shifted, gold=["r0", "r1", "r2"])
    with_dots = drawn("spread")
    monkeypatch.setattr(spreads, "_MOST_DOTS", 0)
    without = drawn("spread")

    def boxes(svg):
        groups = [one for one in svg.iter() if "mark-rect" in one.get("class", "")]
        return [path.get("d") for group in groups for path in group]

    assert len(list(without.iter())) < len(list(with_dots.iter()))
    assert boxes(with_dots)
    assert boxes(without) == boxes(with_dots)


def test_a_box_has_the_five_numbers_of_its_table(frameworks):
    make.study_of({f"r{n}": ANSWERS[n:] + ANSWERS[:n] for n in range(4)}, gold=["r0", "r1", "r2"])
    row = make.report("spread")[0]
    said = [label for label in labels(drawn("spread"), "Quadratic") if row["pair_kind"] in label]
    figures = re.findall(r": ([−\d.]+)(?:;|$)", ";".join(said))
    ends = ("min", "q1", "q3", "max", "q1", "q3", "median")
    expected = [row[f"kappa_{end}"] for end in ends]
    assert [float(one.replace("−", "-")) for one in figures] == pytest.approx(expected)


def test_the_main_table_is_shaded_like_the_other_heat_maps(frameworks):
    make.study_of({"a": ANSWERS, "b": ANSWERS, "c": [1, 1, *ANSWERS[2:-2], 5, 1]}, gold="ab")
    [cell] = (
        one
        for one in drawn("gold").iter()
        if "rater_b: c" in one.get("aria-label", "") and one.get("d")
    )
    colour = bytes(map(int, re.findall(r"\d+", cell.get("fill"))))
    assert f"#{colour.hex()}" in {one.get("fill") for one in drawn("summary").iter()}


def test_a_chart_follows_the_rater_and_later_imports(frameworks, write):
    make.study_of({"a": [1, 2, 3, 4, 5], "b": [5, 4, 3, 2, 1]})

    def slopes(*options):
        dots = labels(drawn("length_bias", *options), "Points")
        return [dot.split(": ")[1].split(";")[0] for dot in dots if "slope_high" not in dot]

    assert slopes() == ["1", "−1"]
    assert slopes("--rater", "b") == ["−1"]
    ratings = "".join(f"c{n},c,{value}\n" for n, value in enumerate([1, 1, 2, 3, 3]))
    file = write(f"id,rater,{make.KEYS[0]}\n{ratings}")
    make.command("import_ratings", file, "--study", "made")
    assert slopes() == ["1", "−1", "0.6"]


@pytest.mark.parametrize("groups", [2, 3])
def test_a_subtraction_of_arabic_names_reads_from_the_left(frameworks, write, groups):
    names = ["عمل", "أسرة", "صحة"][:groups]
    make.study_of({"a": ANSWERS * 3})
    rows = "".join(
        f"c{n},Trouble {n},{'word ' * (n + 1)},{names[n % groups]},q{n // groups}\n"
        for n in range(36)
    )
    file = write(f"id,post,reply,system,context_id\n{rows}")
    make.command("import_conversations", file, "--study", "made")
    texts = [text for text in drawn("contrasts", "--field", "system").itertext() if " − " in text]
    assert texts
    for text in texts:
        assert re.match("\u2068\\w+\u2069 − \u2068\\w+\u2069", text)
