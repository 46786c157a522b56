"""The whole report as one file."""

import re

import pytest

from tests import make
from tests.reports.studies import shared_study

NASTY = "<script>x</script>&'\""


@pytest.fixture
def made(frameworks):
    answers = {
        "a": [1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 2, 4],
        "b": [1, 2, 3, 5, 5, 1, 2, 3, 4, 4, 2, 4],
        NASTY: [2, 2, 4, 4, 5, 5, 1, 3, 5, 5, 3, 4],
    }
    return shared_study(answers, gold="ab", keys=make.KEYS[:2])


@pytest.mark.slow
def test_the_html_report_stands_alone_and_names_only_the_methods_it_used(made):
    html = make.command("report", "html", "--spacing", "rank").out
    assert not re.search(r'(src|href)="(?!data:)|<script', html)
    assert "Trouble" not in html
    methods = re.search(r"<h2>Methods</h2><p>(.*?)</p>", html)[1]
    for words in (
        "12 conversations",
        "median of a and b",
        "position among the distinct values",
    ):
        assert words in methods
    assert "Calderon" not in methods
    assert "Kendall" not in methods
