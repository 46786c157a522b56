"""The tables of metrics, their intervals, and measurements as fields."""

import re

import numpy as np
import pytest
import sacrebleu
from scipy.stats import spearmanr

from frameworks.metrics import lexical
from frameworks.metrics import measure as runs
from frameworks.metrics.kinds import Score
from frameworks.metrics.pooling import differences
from frameworks.metrics.texts import Texts
from tests import make, model_labelled
from tests.metrics.steps import ARABIC, ENGLISH, figures, measure, measurements, pool_of, study_of
from tests.shared_rows import build_once

PAGE = "/admin/studies/s/report/metrics/"


@pytest.fixture
def rated(frameworks, write):
    """Forty contexts. System a's replies are longer, which people like and the judge does not."""
    random = np.random.default_rng(0)
    lengths = random.integers(3, 15, (40, 1)) + random.integers(0, 4, (40, 2)) + [4, 0]
    texts = [[" ".join(random.choice(list("abcdefgh"), n)) for n in (9, *own)] for own in lengths]
    build_once("measured", lambda: (study_of(texts), measure()))
    liked = np.clip((lengths / 4 + random.normal(0, 0.5, (40, 2))).round(), 1, 5)
    rows = [
        f"c{n}_{system},{rater},{kind},{value:g}"
        for n in range(40)
        for system, own in zip("ab", liked[n], strict=True)
        for rater, kind, value in (("p1", "expert", own), ("p2", "crowd", 3), ("j", "llm", 6 - own))
    ]
    file = write("\n".join(["id,rater,kind,empathy", *rows]))
    build_once("measured and rated", lambda: make.command("import_ratings", file, "--study", "s"))
    return texts, lengths, liked


def test_validity_is_spearmans_rho_with_the_peoples_mean_or_with_gold(rated):
    _, lengths, liked = rated
    rho = spearmanr(lengths.ravel(), liked.ravel()).statistic

    def row(*more):
        rows = make.report("metric_validity", "--study", "s", *more)
        return next(one for one in rows if one["metric"] == "words")

    found = row()
    assert (found["n"], found["dimension"], found["rater"]) == (80, "empathy", "mean of raters")
    assert 0 < found["spearman_low"] < found["spearman"] == pytest.approx(rho)
    assert found["spearman"] < found["spearman_high"] < 1
    assert row("--rater", "p2")["note"] == "Undefined: no variation"
    make.command("set_gold", "--study", "s", "--raters", "j")
    assert (row()["rater"], row()["spearman"]) == ("gold", pytest.approx(-rho))


def test_differences_are_paired_over_the_contexts_that_both_have(rated, write):
    texts, lengths, liked = rated
    alone = write("context_id,system,context,reply,reference\nx,a,Hm," + "a " * 500 + ",b b b b")
    make.command("import_conversations", alone, "--study", "s")
    measure()
    pairs, (references, a, b) = figures("metric_pairs"), zip(*texts, strict=True)
    bleu = [sacrebleu.corpus_bleu(own, [references], tokenize="intl").score for own in (a, b)]
    assert pairs["a", "bleu"]["difference"] == pytest.approx(bleu[0] - bleu[1])
    assert pairs["a", "empathy"]["difference"] == pytest.approx(np.diff(liked).mean() / -2)
    words, differences = pairs["a", "words"], lengths[:, 0] - lengths[:, 1]
    assert (words["n"], words["versus"], words["difference"]) == (
        40,
        "b",
        pytest.approx(differences.mean()),
    )
    width = 2 * 2.02 * differences.std(ddof=1) / 40**0.5
    assert words["difference_high"] - words["difference_low"] == pytest.approx(width, rel=0.15)
    assert "on different contexts" in figures()["a", "words"]["note"]


def test_the_papers_table_has_a_line_for_each_system(rated, manager):
    page = manager.get(PAGE)
    assert "and words follow the ratings of Empathy" in page.text
    shown = page.context["cards"][1].table
    assert [heading for heading, _ in shown.headings][:5] == [
        "System",
        "n",
        "Empathy",
        "bleu",
        "chrf",
    ]
    assert "The systems differ on" in page.text
    row = figures()["b", "rouge_l"]
    cell = f"{row['value']:.3f}", f"{row['value_low']:.3f} to {row['value_high']:.3f}", True
    assert shown.lines[1][1][5][:3] == cell
    latex = make.command("report", "metrics_and_ratings", "--study", "s", "--format", "latex").out
    assert cell[1] in latex
    assert "tok:intl" in latex


@pytest.mark.slow
def test_a_wide_table_is_split_for_latex(frameworks):
    for command in model_labelled.commands("aeconvs"):
        make.command(*command)
    options = "--study", "aeconvs"
    make.command("import_contexts", model_labelled.FOLDER / "aeconvs/contexts.csv", *options)
    make.command("measure", *options)
    latex = make.command("report", "metric_pairs", *options, "--format", "latex").out
    assert (latex.count(r"\begin{longtable}"), latex.count(r"\caption")) == (2, 1)
    rows = make.report("metrics", *options)
    assert (len(rows), {row["n"] for row in rows}) == (18, {10})


def test_measurements_are_fields(rated, manager, write):
    _, lengths, liked = rated
    [slope, *_] = make.report("contrasts", "--study", "s", "--field", "words")
    assert slope["difference"] == pytest.approx(
        np.polyfit(lengths.ravel(), liked.ravel() / 2, 1)[0]
    )
    assert (
        "rouge_l"
        in manager.get("/admin/studies/s/report/compare-groups/").context["comparing"][
            "alternatives"
        ]["field"]
    )

    make.command("import_conversations", write("id,transcript,words\nc0_a,,many"), "--study", "s")
    [first, *_] = make.records(make.command("export", "--study", "s", "--layout", "analysis").out)
    assert (first["words"], first["measured.words"]) == ("many", str(lengths[0, 0]))
    assert float(first["chrf"]) == measurements()["c0_a", "chrf"][0]


def test_the_page_leads_from_nothing_to_figures_without_any_rating(frameworks, manager):
    study = study_of(ENGLISH)
    assert "Nothing is measured yet" in manager.get(PAGE).text
    url = "/admin/studies/s/measure/"
    manager.post(url, {"metric": ["chrf", "words"]})
    assert "already being measured" in manager.post(url, {"metric": "bleu"}, follow=True).text
    run = study.measuring_runs.get()
    runs.work.call(run.pk, run.attempt)
    assert "chrf: 12 conversations read" in manager.get(url).text
    page = manager.get("/admin/studies/s/results/", follow=True)
    assert f"{figures()['a', 'chrf']['value']:.2f}" in page.text


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["bleu", "rouge_l", "distinct_2"])
def test_the_interval_of_two_equal_systems_difference_usually_holds_0(kind):
    """`benchmarks/coverage/results.py` simulates more studies, and single systems too."""
    random, scorer, held = np.random.default_rng(1), lexical.scorer(kind), 0
    for _ in range(40):
        sides = [[], []]
        for _ in range(25):
            vocabulary = [f"w{n}" for n in random.integers(30, size=random.integers(2, 8))]
            reference, *replies = (" ".join(random.choice(vocabulary, 9)) for _ in range(3))
            for side, reply in zip(sides, replies, strict=True):
                side += scorer.score([Texts([], reply, reference)])
        [found] = differences([[pool_of(kind, side).figure(np.arange(25)) for side in sides]])
        held += found.low < 0 < found.high
    assert held >= 35


def test_a_systems_perplexity_weights_every_token_alike():
    scores = [Score(np.e, terms=[1.0, 1]), Score(np.e**3, terms=[9.0, 3])]
    found = pool_of("perplexity", scores).estimate(np.arange(2))
    assert found.value == pytest.approx(np.exp(10 / 4))


@pytest.mark.parametrize("kind", ["bleu", "chrf", "distinct_1", "distinct_2"])
def test_a_corpus_figure_without_each_reply_is_that_of_the_other_replies(kind):
    """The texts are so short that some orders of n-gram have no match, or no n-gram at all."""
    random = np.random.default_rng(0)

    def expected(replies, references):
        if kind == "bleu":
            return sacrebleu.corpus_bleu(replies, [references], tokenize="intl").score
        if kind == "chrf":
            return sacrebleu.corpus_chrf(replies, [references]).score
        n, each = int(kind[-1]), [reply.split() for reply in replies]
        ngrams = [tuple(own[at : at + n]) for own in each for at in range(len(own) - n + 1)]
        return len(set(ngrams)) / len(ngrams)

    for _ in range(60):
        sizes = random.integers(2, random.integers(3, 9), 6)
        texts = [" ".join(random.choice(list("abcde"), size)) for size in sizes]
        replies, references = texts[:3], texts[3:]
        scores = lexical.scorer(kind).score([*map(Texts, [[]] * 3, replies, references)])
        found = pool_of(kind, scores).figure(np.arange(3))
        assert found.values[0] == pytest.approx(expected(replies, references))
        if kind != "bleu":  # Its jackknife has made-up replies too.
            without_first = found.centres[0] + found.shift[0]
            assert without_first == pytest.approx(expected(replies[1:], references[1:]))


def test_a_context_counts_once_in_a_difference_however_many_replies_it_has(frameworks, write):
    make.command("create_study", "s", "--framework", "aeconvs")
    rows = [
        f"{n}{system}{copy},c{n},{system},Trouble {n},{'so ' * (n + 4)},{'so ' * 8}"
        for n in range(10)
        for system in "ab"
        for copy in range(3 if system == "a" and n > 4 else 1)
    ]
    file = write("\n".join(["id,context_id,system,post,reply,reference", *rows]))
    make.command("import_conversations", file, "--study", "s")
    measure()
    pairs = figures("metric_pairs")
    assert [pairs["a", name]["difference"] for name in ("words", "bleu", "chrf")] == pytest.approx(
        [0] * 3, abs=1e-6
    )
    assert pairs["a", "distinct_1"]["difference"] == 0


def test_the_table_tells_of_a_small_n(frameworks, write):
    study_of(ENGLISH + ARABIC)
    measure()
    rows = [f"c{n}_a,first,{1 + n % 2}" for n in range(8)] + ["c0_a,second,5", "c8_a,second,5"]
    make.command("import_ratings", write("\n".join(["id,rater,empathy", *rows])), "--study", "s")
    latex = make.command("report", "metrics_and_ratings", "--study", "s", "--format", "latex").out
    number = re.search(r"(\d+)\. n is 9\.", latex)[1]
    assert re.search(rf"textsuperscript{{[\d, ]*{number}", latex)


def test_bleu_of_weighted_replies_is_sacrebleus_of_replies_repeated_in_that_ratio():
    replies, references = ["a b c d e", "c d e f"], ["a b c d f g h", "c d e g h i j"]
    scores = lexical.scorer("bleu").score([*map(Texts, [[]] * 2, replies, references)])
    found = pool_of("bleu", scores).figure(np.arange(2), np.array([1, 1 / 3])).values[0]
    repeated = [[own[0]] * 3 + [own[1]] for own in (replies, references)]
    assert found == pytest.approx(sacrebleu.corpus_bleu(repeated[0], repeated[1:]).score)


@pytest.mark.parametrize("kind", ["bleu", "chrf"])
def test_the_interval_of_a_system_that_hardly_matches_stays_above_zero(kind):
    texts = [Texts([], "so hard" if n == 0 else "zzz", "that is so hard") for n in range(20)]
    found = pool_of(kind, lexical.scorer(kind).score(texts)).estimate(np.arange(20))
    assert 0 == found.low <= found.value < found.high
