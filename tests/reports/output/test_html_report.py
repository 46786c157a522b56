"""The report for a co-author, as one file."""

import re
from base64 import b64decode
from html import unescape

import pytest
from django.utils.html import strip_tags

from tests import make
from tests.reports.studies import THREE_RATERS, shared_study
from tests.studies.rounds.steps import PANEL, next_round, noisy, rate

NASTY = "<script>x</script>&'\""


@pytest.fixture
def made(frameworks):
    answers = {"a": THREE_RATERS["a"], "b": THREE_RATERS["b"], NASTY: THREE_RATERS["model"]}
    return shared_study(answers, gold="ab", keys=make.KEYS[:2])


def text_of(html):
    return " ".join(unescape(strip_tags(html.partition("<body>")[2])).split())


def images_in(html):
    return [b64decode(svg).decode() for svg in re.findall(r'base64,([^"]+)" alt', html)]


def test_the_report_is_the_main_table_the_verdicts_the_result_and_the_methods(made):
    html = make.command("report", "html", "--spacing", "rank").out
    text = text_of(html)
    assert images_in(html)[0] == make.command("chart", "summary", "--spacing", "rank").out.strip()
    assert "Agreement between a and b" in text
    assert NASTY in text.partition("Who can be trusted")[2].partition("Methods")[0]
    assert "“t0”" in text
    assert text.endswith(" ".join(make.command("report", "methods", "--spacing=rank").out.split()))
    assert len(text.split()) < 1500


def test_the_report_stands_alone_and_quotes_no_conversation(made):
    html = make.command("report", "html").out
    assert not re.search(r'(src|href)="(?!data:)|<script|url\((?!"?data:)', html)
    assert "Trouble" not in html + "".join(images_in(html))


def test_several_studies_share_one_main_table(made):
    make.study_of({name: THREE_RATERS[name] for name in "ab"}, slug="second")
    make.study("unrated")
    html = make.command("report", "html").out
    [table] = images_in(html.partition("<article>")[0])
    assert "made" in table
    assert "second" in table
    assert html.count("<h2>Methods</h2>") == 3
    assert html.count("Who can be trusted") == 1


def test_rounds_are_reported_once_they_can_be_compared(frameworks):
    def report():
        return text_of(make.command("report", "html", "--study", "second").out)

    make.study_of(noisy(1, 1.2), gold=PANEL)
    second = next_round()
    assert "Rounds were compared" not in report()
    rate(second, noisy(2, 0.3))
    text = report()
    assert "alpha rose" in text
    assert "This was round 2 of rating." in text
    assert "Rounds were compared" in text


def test_a_ratings_file_gets_a_report_without_the_database(write):
    rows = "".join(f"c{n},{r},{v}\n" for r in "ab" for n, v in enumerate(THREE_RATERS[r]))
    file = write(f"id,rater,warmth\n{rows}")
    html = make.command("score", file, "--scale", "1-5", "--table", "html").out
    assert len(images_in(html)) == 1
    assert "12 conversations were rated on 1 dimension, on a scale of 1 to 5." in text_of(html)
    assert "The ratings came from 2 raters" in text_of(html)
