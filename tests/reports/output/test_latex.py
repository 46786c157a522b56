"""Which characters the LaTeX tables escape, and which need another engine."""

import pytest

from tests import make
from tests.reports.adjudicating import ANSWERS, adjudicate

pytestmark = pytest.mark.usefixtures("frameworks")


def latex(table):
    return make.command("report", table, "--format", "latex").out


def test_common_signs_and_accents_need_only_pdflatex(manager):
    study = make.study_of(ANSWERS, gold="ab")
    adjudicate(manager, study, "c3", 4, reason="It is ≥ 4, “cafe\u0301” − naïve…")
    assert r"It is $\geq$ 4, “café” \textminus{} naïve…" in latex("adjudications")
    assert "PackageError" not in latex("adjudications")


@pytest.mark.parametrize(
    ("name", "first", "advice"),
    [
        ("سلمى ≥ 3", "0633", "has right-to-left text. It needs LuaLaTeX"),
        ("Wałęsa", "0119", "needs XeLaTeX or LuaLaTeX"),
        ("😀", "1F600", "needs XeLaTeX or LuaLaTeX"),
    ],
)
def test_other_text_stops_pdflatex_with_the_engine_that_it_needs(name, first, advice):
    make.study_of({"a": [1, 2, 3], name: [1, 2, 2]})
    before, _, table = latex("pairs").partition(r"\begin{longtable}")
    assert rf"\else\PackageError{{attune}}{{This table {advice}" in before
    assert f"U+{first}" in before
    assert r"\global\tracinglostchars=3" in before
    assert before.isascii()
    assert name in table


def test_right_to_left_text_stops_a_document_that_would_set_it_backwards():
    make.study_of({"a": [1, 2, 3], "سلمى": [1, 2, 2]})
    for needed in ("directlua", "babelprovide"):
        assert rf"\ifdefined\{needed}\else\PackageError" in latex("pairs")


def test_names_stay_text_in_latex_and_csv():
    make.study_of({r"\input{x}&_": [1, 2, 3], "=1+1": [1, 2, 2]})
    assert (
        r"\textbackslash{}input\{x\}\&\_"
        in make.command("report", "pairs", "--format", "latex").out
    )
    assert ",'=1+1," in make.command("report", "pairs", "--format", "csv").out
