"""The tables of agreement on questions with options."""

import random
import re
import tomllib
from dataclasses import replace

import krippendorff
import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, f1_score
from statsmodels.stats.inter_rater import aggregate_raters, fleiss_kappa

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Adjudication, Origin, Study, rating_writes
from frameworks.reports.data.analysis import is_enough
from frameworks.reports.output.display import statement
from frameworks.reports.output.formats import render
from frameworks.reports.tables import TABLES
from frameworks.studies.frameworks.changes import save_framework
from frameworks.studies.frameworks.files import parse
from frameworks.studies.setup import create_study
from tests import make
from tests.reports.studies import analysis_of, every_table

pytestmark = pytest.mark.django_db

BEHAVIOURS = ("question", "advice", "reflection", "praise")
RESPONSES, TOPICS = ("change", "sustain", "neutral"), ("work", "family", "health")
KINDS = {"a": "expert", "b": "expert", "c": "expert", "m1": "llm", "m2": "llm"}
OF_THE_STUDY = ("study", "gold", "checksum", "adjudicated_at")  # Two copies differ in these.


def simulated(conversations, turns, raters=KINDS, seed=1):
    """Return {rater: {(conversation's index, dimension's key, turn): the picked keys}}."""
    chance, given = random.Random(seed), {name: {} for name in raters}
    for at in range(conversations):
        choices = {t: RESPONSES if t % 2 else BEHAVIOURS for t in range(1, turns + 1)}
        truth = {turn: chance.choice(own[:3]) for turn, own in choices.items()}
        topics, warmth = chance.sample(TOPICS, chance.randint(0, 2)), chance.randint(1, 4)
        for own in given.values():
            for turn, key in truth.items():
                picked = key if chance.random() < 0.7 else chance.choice(choices[turn])
                own[at, "response" if turn % 2 else "behaviour", turn] = [picked]
                if picked == "reflection":
                    own[at, "depth", turn] = [str(1 + at % 2 + (chance.random() < 0.3))]
            own[at, "topics", 0] = [t for t in TOPICS if (t in topics) != (chance.random() < 0.2)]
            own[at, "warmth", 0] = [str(warmth + chance.randint(0, 1))]
    return given


def document(key="coding"):
    read = tomllib.loads((make.INPUTS / "coding.toml").read_text("utf-8")) | {"key": key}
    for one in read["dimensions"]:
        one.pop("translations", None)
        if "options" in one:
            tables = (o if isinstance(o, dict) else {"key": o, "label": o} for o in one["options"])
            one["options"] = list(tables)
    return read


def shuffled(key, seed, names):
    """The same framework with its options in another order, and their keys changed by `names`."""
    read, chance = document(key), random.Random(seed)
    for one in read["dimensions"]:
        for option in one.get("options", ()):
            option["key"] = names.get(option["key"], option["key"])
        if "options" in one:
            one["options"] = one["options"][::-1]
            one["options"].append(one["options"].pop(chance.randrange(len(one["options"]))))
        for wanted in one.get("only_if", {}).values():
            wanted[:] = [names.get(own, own) for own in wanted]
    return read


def rate(slug, given, names=None):
    study = Study.objects.get(slug=slug)
    dimensions = {one.key: one for one in study.dimensions}
    pks, stored = list(study.conversations.order_by("position").values_list("pk", flat=True)), {}
    for name, own in given.items():
        rater = study.raters.get_or_create(name=name, kind=KINDS[name])[0]
        for (at, key, turn), keys in own.items():
            value = dimensions[key].answers.value_of([(names or {}).get(k, k) for k in keys])
            stored.setdefault((rater.pk, pks[at]), {})[dimensions[key].pk, turn] = value
    rating_writes.write(study, rating_writes.compare(study, stored), origin=Origin.IMPORT)


def coded(given, slug="made", framework=None, names=None, gold="a,b,c", size=None):
    study = create_study(slug, save_framework(*parse(framework or document()))[0].key)
    last, _, turns = (max(column) for column in zip(*given["a"], strict=True))
    rows = "".join(
        f"c{at},{'AB'[at % 2]},{('seeker', 'supporter')[turn % 2]},{'word ' * (at + turn + 1)}\n"
        for at in range(size or last + 1)
        for turn in range(max(turns, 2))
    )
    file = File("c.csv", f"id,system,role,text\n{rows}".encode())
    ConversationsPlan(study, [file], Options()).apply()
    rate(slug, given, names)
    if gold:
        make.command("set_gold", "--study", slug, "--raters", gold)
    return analysis_of(slug)


def adjudicate(slug, at, key, turn, keys):
    study = Study.objects.get(slug=slug)
    dimension = study.framework.dimensions.get(key=key)
    Adjudication.objects.create(
        gold_set=study.gold_sets.get(),
        conversation=study.conversations.get(key=f"c{at}"),
        dimension=dimension,
        turn=turn,
        value=dimension.answers.value_of(keys),
    )
    study.bump_revision()


def rows(analysis, table, **where):
    return [row for row in TABLES[table].all_rows(analysis) if where.items() <= row.items()]


def only(analysis, table, **where):
    [row] = rows(analysis, table, **where)
    return row


def picks(given, rater, key):
    return [keys for (_, dimension, _), keys in given[rater].items() if dimension == key]


def codes(given, rater, key):
    return np.array(picks(given, rater, key)).ravel()


def test_pairs_and_groups_equal_the_libraries():
    analysis = coded(given := simulated(12, 6))
    a, b, c = (codes(given, name, "behaviour") for name in "abc")
    pair = {"rater_a": "a", "rater_b": "b"}
    whole = only(analysis, "pairs", dimension="behaviour", option=None, **pair)
    assert (whole["weights"], whole["n"], whole["spearman"]) == ("none", 36, None)
    assert [whole[name] for name in ("kappa", "f1_weighted", "f1_macro", "exact")] == pytest.approx(
        [
            cohen_kappa_score(a, b),
            f1_score(a, b, average="weighted"),
            f1_score(a, b, average="macro"),
            np.mean(a == b),
        ]
    )
    advice = only(analysis, "pairs", option="advice", **pair)
    assert advice["kappa"] == pytest.approx(cohen_kappa_score(a == "advice", b == "advice"))
    f1 = only(analysis, "f1", option="advice", **pair)["f1_macro"]
    assert f1 == pytest.approx(f1_score(a == "advice", b == "advice"))
    each = [
        cohen_kappa_score(*([topic in own for own in picks(given, r, "topics")] for r in "ab"))
        for topic in TOPICS
    ]
    topics = only(analysis, "pairs", dimension="topics", option=None, **pair)
    assert topics["kappa"] == pytest.approx(np.mean(each))
    assert only(analysis, "pairs", dimension="warmth", **pair)["weights"] == "quadratic"

    numbered = np.unique([a, b, c], return_inverse=True)[1].reshape(3, -1)
    for option, table in ((None, numbered), ("advice", (np.array([a, b, c]) == "advice") + 0)):
        group = only(analysis, "groups", dimension="behaviour", option=option, group="panel")
        alpha = krippendorff.alpha(table, level_of_measurement="nominal")
        assert group["alpha_nominal"] == pytest.approx(alpha)
        assert group["fleiss_kappa"] == pytest.approx(fleiss_kappa(aggregate_raters(table.T)[0]))
        assert group["gwet_ac1_low"] < group["gwet_ac1"] < group["gwet_ac1_high"]
        assert group["alpha_interval"] is None


def test_gold_is_the_share_of_the_votes_and_an_adjudicated_value_takes_all():
    given = simulated(12, 6)
    for name, key in zip("abc", BEHAVIOURS, strict=False):
        given[name][0, "behaviour", 2] = [key]
    analysis = coded(given)
    votes = np.concatenate([codes(given, name, "behaviour") for name in "abc"])
    model = np.tile(codes(given, "m1", "behaviour"), 3)
    row = only(analysis, "gold", dimension="behaviour", option=None, rater_b="m1")
    assert (row["n"], row["kappa"]) == (36, pytest.approx(cohen_kappa_score(votes, model)))
    share = only(analysis, "distributions", option="advice", kind="gold")["share"]
    profile = only(analysis, "profiles", option="advice", rater="m1")
    assert [share, profile["gold_mean"], profile["mean"]] == pytest.approx(
        [np.mean(own == "advice") for own in (votes, votes, model)]
    )

    behaviour, advice = analysis.dimension("behaviour"), analysis.dimension("behaviour=advice")
    first = analysis.gold.items(behaviour)[0]
    assert analysis.answers(None, advice).values[0] == pytest.approx(1 / 3)
    assert first in analysis.gold.ties(behaviour)
    assert first not in analysis.stored(None, behaviour).items
    adjudicate("made", 0, "behaviour", 2, ["advice"])
    analysis = analysis_of("made")
    assert analysis.answers(None, advice).values[0] == 1
    assert first not in analysis.gold.ties(behaviour)


def test_the_verdict_and_the_alt_test_score_against_the_other_members_votes():
    analysis = coded(given := simulated(30, 2))
    model, gaps, advantages = codes(given, "m1", "response"), [], []
    for name in "abc":
        member = codes(given, name, "response")
        others = np.array([codes(given, other, "response") for other in "abc" if other != name])
        kappas = [cohen_kappa_score(others.ravel(), np.tile(own, 2)) for own in (model, member)]
        gaps.append(kappas[0] - kappas[1])
        advantages.append(np.mean((others == model).sum(0) >= (others == member).sum(0)))
    each = {
        row["dimension"]: row["gap"] for row in rows(analysis, "dimension_verdicts", rater="m1")
    }
    assert each["response"] == pytest.approx(np.mean(gaps))
    test = only(analysis, "alt_test", dimension="response", rater="m1")
    assert test["advantage_probability"] == pytest.approx(np.mean(advantages))
    assert None not in (
        each["topics"],
        each["warmth"],
        only(analysis, "verdicts", rater="m1")["gap"],
    )


def test_a_category_cannot_be_averaged_and_a_table_for_scales_says_so():
    analysis = coded(simulated(12, 2))
    for rater in (None, analysis.raters[0]):
        with pytest.raises(TypeError, match="behaviour has no mean"):
            analysis.answers(rater, analysis.dimension("behaviour"))
    for name in ("redundancy", "correlations", "plan"):
        for format in ("text", "latex"):
            text = b"".join(render(TABLES[name], [analysis], format)).decode()
            assert "for scales, so it leaves out Topics, Behaviour and Response." in text
    assert "for scales" in make.refusal("report", "plan", "--dimension", "topics")
    assert {row["checksum"] for row in rows(analysis, "plan")} == {analysis.checksum}
    assert "categories are unweighted" in statement(analysis)
    alone = statement(replace(analysis, dimensions=analysis.categories))
    assert "the votes of a, b and c" in alone
    assert not re.search("median|quadratic", alone, re.IGNORECASE)


def test_a_question_that_was_not_asked_is_no_gap():
    given = simulated(12, 6)
    asked = {name: {key for key in own if key[1] == "depth"} for name, own in given.items()}
    gold = {key for key in asked["m1"] if sum(key in asked[name] for name in "abc") > 1}
    del given["m1"][min(gold)]
    analysis = coded(given)
    pair = only(analysis, "pairs", dimension="depth", rater_a="a", rater_b="b")
    assert pair["n"] == len(asked["a"] & asked["b"])
    coverage = {r["rater"]: r["coverage"] for r in rows(analysis, "alt_test", dimension="depth")}
    assert coverage == {"m1": pytest.approx(1 - 1 / len(gold)), "m2": 1}


def test_five_long_transcripts_are_enough_for_coefficients_but_not_for_a_verdict():
    given = simulated(6, 44, raters="abc")
    given["c"] = {key: keys for key, keys in given["c"].items() if key[0] < 5}
    analysis = coded(given)
    assert [rater.name for rater in analysis.regular_raters] == ["a", "b", "c"]
    pair = {"rater_a": "a", "rater_b": "c", "option": None}
    row = only(analysis, "pairs", dimension="behaviour", **pair)
    assert (row["n"], row["note"]) == (110, [])
    assert row["kappa_low"] < row["kappa"] < row["kappa_high"]
    assert only(analysis, "pairs", dimension="topics", **pair)["note"] == ["Too early to tell"]
    assert only(analysis, "ranking", dimension="behaviour")["note"] == []
    assert only(analysis, "rounds", dimension="behaviour")["note"] == []
    assert only(analysis, "spread")["n"] >= 6
    verdict = only(analysis, "verdicts", rater="a")
    assert (verdict["verdict"], verdict["more_conversations"]) == ("undecided", 5)
    assert not any([is_enough(9, 9), is_enough(4, 2000), is_enough(9, 2000, units=4)])


def figures(slug, names=None, tables=TABLES):
    """Return each table's cells by option, with the old keys in place of those in `names`."""
    old, found = {new: key for key, new in (names or {}).items()}, {}

    def cell(value):
        if isinstance(value, str):  # Options may be listed in another order.
            return sorted(old.get(word, word) for word in re.findall(r"\w+", value))
        return pytest.approx(value, abs=1e-9) if isinstance(value, float) else value

    for table, own in every_table(slug).items():
        for row in own if table in tables else ():
            cells = {c: cell(value) for c, value in row.items() if c not in OF_THE_STUDY}
            found.setdefault((table, *(cells.get("option") or [""])), []).append(cells)
    return found


@pytest.mark.parametrize("seed", range(3))
def test_reordering_or_renaming_options_changes_no_figure(seed):
    # Two members tie on many items, and the gaps have to be filled with a commonest answer.
    given, gold = simulated(32, 2, seed=seed), "a,b,c" if seed else "a,b"
    given["m2"] = {k: v for k, v in given["m2"].items() if k[0] % 8 or k[1] != "response"}
    keys = (*BEHAVIOURS, *RESPONSES, *TOPICS)
    names = dict(
        zip(keys, random.Random(seed).sample([f"k{n}" for n in range(10)], 10), strict=True)
    )
    names = names if seed else {}
    coded(given, "first", gold=gold)
    coded(given, "second", shuffled("other", seed, names), names, gold)
    for slug, own in (("first", {}), ("second", names)):
        adjudicate(slug, 3, "topics", 0, [own.get(key, key) for key in TOPICS[:2]])
    first, second = figures("first"), figures("second", names)
    assert first.keys() == second.keys() > {("variants", ""), ("groups", "praise")}
    for key, own in first.items():
        assert second[key] == own, key
    first, second = analysis_of("first"), analysis_of("second")
    assert (first.checksum == second.checksum) == (not names)
    assert (first.gold.description == second.gold.description) == (not names)


def with_further_options():
    read = document()
    for one in read["dimensions"]:
        if "options" in one:
            one["options"].insert(1, {"key": "further", "label": "Further"})
    return read


def test_adding_an_option_changes_no_figure():
    before = coded(simulated(32, 2))
    tables = [name for name in TABLES if ".agreement." in TABLES[name].compute.__module__]
    first = figures("made", tables=tables)
    save_framework(*parse(with_further_options()))
    second = figures("made", tables=tables)
    for key, own in first.items():
        assert second[key] == own, key
    assert analysis_of("made").checksum == before.checksum


def test_ac1_and_exact_average_over_the_options_that_every_rating_had():
    def check():
        for table, column in (("groups", "gwet_ac1"), ("groups", "exact"), ("pairs", "exact")):
            found = rows(analysis_of("made"), table, dimension="topics")
            each = {row["option"] or "": row[column] for row in found}
            assert each["health"] == 1
            assert each[""] == pytest.approx(np.mean([each[key] for key in TOPICS]))

    given = simulated(24, 2, raters="ab")
    for own in given.values():
        own.update({key: [one for one in keys if one != "health"] for key, keys in own.items()})
    earlier = {r: {k: v for k, v in own.items() if k[0] < 12} for r, own in given.items()}
    coded(earlier, gold="a,b", size=24)
    check()
    save_framework(*parse(with_further_options()))
    given["a"][12, "topics", 0] = ["further"]
    rate("made", {r: {k: v for k, v in own.items() if k[0] >= 12} for r, own in given.items()})
    check()


def test_an_added_option_counts_only_where_it_was_offered():
    given = simulated(24, 2, raters="abc")
    coded({r: {k: v for k, v in own.items() if k[0] < 12} for r, own in given.items()}, size=24)
    save_framework(*parse(with_further_options()))
    later = {r: {k: v for k, v in own.items() if k[0] >= 12} for r, own in given.items()}
    for own in later.values():
        for at in range(12, 15):
            own[at, "topics", 0] = ["further"]
    rate("made", later)
    analysis = analysis_of("made")
    further = {"dimension": "topics", "option": "further"}
    shares = [(row["n"], row["share"]) for row in rows(analysis, "distributions", **further)]
    assert shares == [(12, 0.25), (36, 0.25)]
    for table in ("gold", "pairs", "groups"):
        assert {row["n"] for row in rows(analysis, table, **further)} == {12}
        assert {row["n"] for row in rows(analysis, table, option="work")} == {24}
    assert "Added after some ratings: Topics: Further" in statement(analysis)


def test_rounds_match_options_by_their_keys():
    coded(given := simulated(12, 2, raters="abc"))
    later = coded(given, "second", shuffled("other", 0, {})).study
    Study.objects.filter(pk=later.pk).update(previous_round=Study.objects.get(slug="made"))
    later.bump_revision()
    analysis = analysis_of("second")
    for key in ("behaviour", "topics"):
        again = only(analysis, "retest", dimension=key, rater="a")
        assert (again["kappa"], again["shift"]) == (pytest.approx(1), None)
        assert only(analysis, "rounds", dimension=key, round=2)["change"] == pytest.approx(0)


def test_no_table_breaks_on_degenerate_codes():
    same = {"behaviour": ["praise"], "response": ["change"], "topics": []}
    cases = {
        "alone": simulated(3, 2, raters="a"),
        "once": simulated(1, 2, raters="abc"),
        "same": {
            name: {key: same[key[1]] for key in own if key[1] in same}
            for name, own in simulated(31, 2).items()
        },
    }
    for slug, given in cases.items():
        coded(given, slug, gold="a,b" if "b" in given else "a")
        for name, found in every_table(slug).items():  # Writing JSON would fail on a NaN.
            for row in found if name != "summary" else ():
                assert tuple(row) == TABLES[name].header
                assert row.get("kappa", 0) is not None or row["note"]
