"""`estimates`, `contrasts` and Compare groups, on a study whose judge favours the system B."""

import io
from functools import partial

import numpy as np
import pandas as pd
import pytest
from django.utils.html import strip_tags

from benchmarks.simulated import Design, rated
from frameworks import reliability
from frameworks.models import Conversation, Judge, JudgeRun, Sample, Study
from frameworks.reliability.group_estimates import GroupEstimates
from frameworks.reliability.intervals import holm
from frameworks.reports.results.finding import findings_in
from frameworks.studies.setup import create_study
from tests import make
from tests.shared_rows import build_once

pytestmark = pytest.mark.usefixtures("frameworks")
KEY, URL = make.KEYS[0], "/admin/studies/s/report/compare-groups/"
compare_groups = partial(reliability.compare_groups, scale=(1, 5))


def chats(size=240):
    """Conversations of the systems A and B, with their true rating and a judge's rating."""
    generator, n = np.random.default_rng(2), np.arange(size)
    is_b = n % 3 == 0
    quality = generator.normal(2.2 + 0.8 * is_b, 0.9)
    data = pd.DataFrame({"id": [f"c{i}" for i in n], "system": np.where(is_b, "B", "A")})
    return data.assign(
        post=[f"Trouble {i}" for i in n],
        reply="Sorry",
        age=(quality * 5 + generator.normal(20, 5, size)).round(1),
        team=n // 6,
        truth=quality.round().clip(1, 5),
        judge=generator.normal(quality + 0.9 * is_b, 0.3).round().clip(1, 5),
    )


@pytest.fixture
def load(write):
    def build(data, with_sample):
        create_study("s", "lend_an_ear")
        texts = write(data.drop(columns=["truth", "judge"]).to_csv(index=False))
        make.command("import_conversations", texts, "--study", "s")
        if with_sample:
            make.command(
                "sample", "--study=s", "--name=main", "--size=60", "--by=system", "--seed=1"
            )
        rate(write, "j", "llm", data.id, data.judge)
        with_gold = data[has_gold(data)]
        rate(write, "e", "expert", with_gold.id, with_gold.truth)
        make.command("set_gold", "--study", "s", "--raters", "e")

    def has_gold(data):
        """The expert rates the sample, or without a sample the first 60 conversations."""
        if sample := Sample.objects.first():
            return data.id.isin(sample.drawn.values_list("conversation__key", flat=True))
        return data.index < 60

    def load(data, with_sample=True):
        build_once(f"{with_sample} {data.to_csv()}", partial(build, data, with_sample))
        weights = data.groupby("system").id.transform("size") / 30
        return data.assign(gold=data.truth.where(has_gold(data)), weight=weights)

    return load


def rate(write, rater, kind, ids, values):
    rows = pd.DataFrame({"id": list(ids), "rater": rater, "kind": kind, KEY: list(values)})
    make.command("import_ratings", write(rows.dropna().to_csv(index=False)), "--study", "s")


def by_source(table="contrasts", *options, **wanted):
    rows = make.report(table, *options)
    return {row["source"]: row for row in rows if wanted.items() <= row.items()}


def assert_same(row, result, name="difference"):
    found = [row[f"{name}{end}"] for end in ("", "_low", "_high")]
    assert found == pytest.approx([result.value, result.low, result.high])


def as_judge(name, template, conversations=()):
    """Make the rater a judge, which has now replied on these conversations."""
    study = Study.objects.get()
    judge = Judge.objects.create(rater=study.raters.get(name=name), template=template, parts={})
    replied(judge, conversations)
    return judge


def replied(judge, keys):
    study = judge.rater.study
    run = JudgeRun.objects.create(judge=judge, conversations=[], requests=0)
    for one in study.conversations.filter(key__in=list(keys)):
        judge.replies.create(run=run, conversation=one, dimension=study.dimensions[0], value=3)
    study.bump_revision()


def test_each_source_is_its_estimator(load):
    data = load(chats())
    rows, weights = by_source(), data.weight
    expected = {
        "gold": compare_groups(data.gold, data.system, weights=weights),
        "people": compare_groups(data.gold, data.system),
        "judge": compare_groups(data.judge, data.system),
        "corrected": compare_groups(data.gold, data.system, judge=data.judge, weights=weights),
        "judge_error": compare_groups(
            data.judge - data.gold, data.system, weights=weights, scale=(-4, 4)
        ),
    }
    assert list(rows) == list(expected)
    means = by_source("estimates", group="B")
    for source, one in expected.items():
        assert_same(rows[source], one.differences["A", "B"])
        assert_same(means[source], one.means["B"], "mean")
    assert [rows["corrected"][name] for name in ("n", "n_gold", "note")] == [240, 60, ""]
    assert "Uncorrected" in rows["judge"]["note"]
    gold, corrected = (means[s]["mean_high"] - means[s]["mean_low"] for s in ("gold", "corrected"))
    assert means["corrected"]["effective_n"] == round(30 * (gold / corrected) ** 2) > 30


def test_gold_outside_the_sample_is_not_used(load, write):
    data = load(chats())
    before = by_source()
    outside = data.id[data.gold.isna() & (data.system == "A")]
    rate(write, "e", "expert", outside, [5] * len(outside))
    after = by_source()
    for source in ("gold", "corrected"):
        assert after[source] | {"checksum": ""} == before[source] | {"checksum": ""}
    assert after["people"]["n"] > before["people"]["n"]


def test_without_a_sample_every_figure_on_gold_says_what_it_assumes(load):
    load(chats(), with_sample=False)
    noted = {source for source, row in by_source().items() if "chosen at random" in row["note"]}
    assert noted == {"gold", "corrected", "judge_error"}


def test_only_a_group_that_lacks_gold_is_said_to_be_no_sample(load):
    data = chats()
    load(data.assign(system=np.where(data.index < 30, "A", "B")), with_sample=False)
    notes = [by_source("estimates", group=group)["gold"]["note"] for group in "AB"]
    assert ["chosen at random" in note for note in notes] == [False, True]


def test_what_is_missing_is_left_out_and_counted(load):
    data = chats()
    data = load(data.assign(judge=data.judge.where(data.index >= 7)))
    make.command("sample", "--study=s", "--name=main", "--size=64")
    row = by_source()["corrected"]
    assert row["n_gold"] == 60
    assert "conversations that j has not rated (7)" in by_source()["judge"]["note"]
    assert "conversations of the sample without gold (4)" in row["note"]


def test_a_group_that_the_judge_rated_little_of_rests_on_gold(load):
    data = chats()
    poorest = data[data.system == "B"].nsmallest(20, "truth").index
    load(data.assign(judge=data.judge.drop(poorest)))
    rows = by_source("estimates", group="B")
    assert rows["corrected"]["mean"] == pytest.approx(rows["gold"]["mean"])
    assert "rests on gold alone" in rows["corrected"]["note"]


def test_drawing_a_sample_does_not_make_chosen_gold_random(load):
    load(chats(), with_sample=False)
    make.command("sample", "--study=s", "--name=main", "--size=100", "--seed=1")
    assert "chosen at random" in by_source()["corrected"]["note"]


def test_a_small_extension_does_not_cover_new_conversations(load, write):
    load(chats())
    more = chats(2000)[240:].drop(columns=["truth", "judge"])
    make.command("import_conversations", write(more.to_csv(index=False)), "--study", "s")
    for size, words in ((61, "does not cover"), (66, "weigh heavily")):
        make.command("sample", "--study=s", "--name=main", f"--size={size}")
        assert words in by_source()["gold"]["note"]
    make.command("sample", "--study=s", "--name=main", "--size=600")
    assert "extend it" not in by_source()["gold"]["note"]


def test_the_page_names_groups_that_it_leaves_out_or_that_may_be_none(load, manager):
    data = chats()
    late = data.index >= 200
    data = data.assign(
        system=data.system.mask(late, "C"),
        age=(data.index % 20 + 20).astype(str).where(~late, "unknown"),
        team=np.where(data.index % 2, "x", "NA"),
    )
    load(data, with_sample=False)
    assert "This leaves out “C”, for lack of gold." in manager.get(URL).text
    by_age = manager.get(URL, {"field": "age"}).text
    assert "no slope, as it holds “unknown”" in by_age
    assert "the gold of 60 corrects" in by_age
    assert "“NA” is taken as a group" in manager.get(URL, {"field": "team"}).text


def test_a_numeric_field_gives_a_slope(load):
    data = load(chats())
    row = by_source("contrasts", "--field=age")["corrected"]
    assert row["group"] == "per unit"
    options = {"judge": data.judge, "weights": data.weight, "scale": (1, 5)}
    assert_same(row, reliability.rating_slope(data.gold, data.age, **options))


@pytest.mark.parametrize("unit", ["team", "participant_id", "context"])
def test_the_unit_is_the_chosen_field_the_participant_or_the_shared_context(load, unit):
    data = chats()
    more = {
        "participant_id": {unit: data.team},
        "context": {"post": data.team.map("Post {}".format)},
    }
    load(data.assign(**more.get(unit, {})))
    row = by_source("contrasts", *(["--unit=team"] if unit == "team" else []))["judge"]
    assert row["unit"] == unit
    assert_same(row, compare_groups(data.judge, data.system, units=data.team).differences["A", "B"])


def test_separate_crowds_do_not_make_equal_systems_differ(write):
    create_study("s", "lend_an_ear")
    texts = "".join(f"{s}{n},{s},Trouble {n},Sorry\n" for s in "AB" for n in range(30))
    make.command("import_conversations", write(f"id,system,post,reply\n{texts}"), "--study", "s")
    for name, level in {"A1": 1, "A2": 2, "A3": 3, "B1": 2, "B2": 3, "B3": 3}.items():
        values = [level + (n * int(name[1]) % 7 > 3) for n in range(30)]
        rate(write, name, "crowd", [f"{name[0]}{n}" for n in range(30)], values)
    [row] = make.report("contrasts")
    assert row["source"] == "people"
    assert row["difference"] < -0.5 < 0 < row["difference_high"]


def test_a_field_of_the_context_takes_contexts_as_independent(load):
    data = chats()
    data = load(data.assign(context_id=data.team, emotion=data.team % 2))
    row = by_source("contrasts", "--field=emotion")["judge"]
    assert_same(row, compare_groups(data.judge, data.emotion, units=data.team).differences[0, 1])


@pytest.mark.parametrize("field", ["participant", "context_id"])
def test_the_units_themselves_can_be_compared(load, field):
    data = chats()
    load(data.assign(**{field: data.team % 6}))
    row = by_source("contrasts", f"--field={field}")["judge"]
    assert (row["unit"], row["difference_low"] is None) == ("conversation", False)


def test_people_and_a_member_are_weighted_by_the_samples_chances(load, write):
    data = chats()
    data = load(data.assign(half=data.index % 2))
    rows = by_source("contrasts", "--field=half", "--rater=e")
    assert list(rows) == ["gold", "people", "judge"]
    expected = compare_groups(data.gold, data.half, weights=data.weight).differences[0, 1]
    for row in rows.values():
        assert_same(row, expected)
    assert "Uncorrected" not in rows["judge"]["note"]

    # Once all of system A is rated, each of its conversations has a weight of 1.
    rest = data[data.gold.isna() & (data.system == "A")]
    rate(write, "w", "crowd", rest.id, rest.truth)
    is_a = data.system == "A"
    ratings, weights = data.gold.mask(is_a, data.truth), data.weight.mask(is_a, 1)
    expected = compare_groups(ratings, data.half, weights=weights).differences[0, 1]
    found = by_source("contrasts", "--field=half")["people"]
    assert found["difference"] == pytest.approx(expected.value)


def test_shared_contexts_are_those_that_every_group_has(load):
    data = chats()
    is_shared = data.team < 30
    data = load(data.assign(context_id=data.team.where(is_shared, data.index)))
    row, kept = by_source("contrasts", "--shared-contexts")["judge"], data[is_shared]
    assert_same(row, compare_groups(kept.judge, kept.system, units=kept.team).differences["A", "B"])
    assert "60 conversations whose context is not in every group" in row["note"]
    assert by_source()["judge"]["n"] == 240


def test_shared_contexts_are_refused_where_there_are_none(load):
    load(chats())
    assert "none is shared" in make.refusal("report", "contrasts", "--shared-contexts")


def test_a_prompt_edited_after_the_sample_was_judged_needs_unseen_gold(load, write, manager):
    data = load(chats())
    drawn = data.id[data.gold.notna()]
    for name in ("patched", "other model"):
        rate(write, name, "llm", data.id, data.judge)
    first = as_judge("j", "Rate it.", drawn)
    as_judge("patched", "Rate it, and mind these cases.", drawn)
    as_judge("other model", "Rate it.", drawn)
    for source in ("corrected", "judge_error"):
        rows = {r["rater"]: r for r in make.report("contrasts") if r["source"] == source}
        assert rows["j"]["difference"] == rows["other model"]["difference"] is not None
        assert rows["patched"]["difference"] is None
        assert "prompt was edited" in rows["patched"]["note"]
    assert "This is gold alone" in manager.get(URL, {"rater": "patched"}).text

    Conversation.objects.filter(key__in=list(drawn[:30])).update(is_set_aside=True)
    first.rater.study.bump_revision()
    unseen = data.gold.where(data.id.isin(drawn[:30]))
    expected = compare_groups(unseen, data.system, judge=data.judge, weights=data.weight)
    assert_same(by_source(rater="patched")["corrected"], expected.differences["A", "B"])

    # Setting gold aside after the first judge rated it marks that judge as tested.
    Judge.objects.filter(pk=first.pk).update(is_tested=True)
    first.rater.study.bump_revision()
    assert by_source(rater="patched")["corrected"]["difference"] is None


def test_a_prompt_that_ran_before_the_other_rated_the_sample_is_not_patched(load, write):
    data = load(chats())
    rate(write, "second", "llm", data.id, data.judge)
    first = as_judge("j", "Rate it.")
    as_judge("second", "Rate it well.", data.id[:1])
    replied(first, data.id[data.gold.notna()])
    assert by_source(rater="second")["corrected"]["n_gold"] == 60


@pytest.mark.parametrize(
    "option", ["--field", "--unit", "--sample", "--rater", "--dimension", "--outcome"]
)
def test_an_unknown_name_is_refused(load, option):
    load(chats())
    assert "nope" in make.refusal("report", "contrasts", option, "nope")


def test_the_page_and_the_report_lead_with_the_corrected_difference(load, manager):
    load(chats())
    row = by_source()["corrected"]
    value, low, high = (-row[f"difference{end}"] for end in ("", "_high", "_low"))
    sentence = f"“B” is rated {value:.2f} points higher than “A” ({low:.2f} to {high:.2f})."
    page, report = manager.get(URL).text, make.command("report", "html").out
    for text in map(strip_tags, (page, report)):
        assert sentence in text
        assert "The judge favours “B”" in text
    assert f"worth {row['effective_n']} expert ratings" in page
    assert "prediction-powered inference" in report
    assert "rated on 1 dimension of" in report
    assert "60 of 240 conversations, drawn at random" in report
    chart = make.command("chart", "contrasts").out
    assert all(name in chart for name in ("Gold alone", "j, uncorrected", "Corrected", "B − A"))
    assert "Corrected & j & 240 & 60" in make.command("report", "contrasts", "--format=latex").out


def test_a_judge_alone_is_never_shown_as_a_result(write, manager):
    make.study_of({"j": [1, 4, 2, 5, 1, 3]}, slug="s", kinds={"j": "llm"})
    page = manager.get(URL).text
    assert "uncorrected ratings" in page
    assert "Do not report it" in page
    assert "/samples/new/?field=topic" in page


def test_the_analysis_layout_reproduces_the_result(load):
    load(chats())
    data = pd.read_csv(io.StringIO(make.command("export", "--layout=analysis").out))
    assert list(data)[:2] == ["study", "conversation_id"]
    assert (len(data), list(data["sample"].dropna().unique())) == (240, ["main"])
    found = compare_groups(
        data[f"gold.{KEY}"], data.system, judge=data[f"j.{KEY}"], weights=data.weight
    )
    assert_same(by_source()["corrected"], found.differences["A", "B"])


def test_the_adjusted_p_is_over_all_dimensions_and_decides_the_pages_claims():
    design = Design([{"system": "AB"[n % 2]} for n in range(40)], {"e": "expert"}, ["e"])
    levels = 3 + np.outer(np.arange(40) % 2, [0, 0.2, 0.4, 0.6, 0.8, 1.5])
    ratings = {"e": rated(np.random.default_rng(0), levels)}

    def gold(column, **options):
        rows = design.rows("contrasts", ratings, **options)
        return [row[column] for row in rows if row["source"] == "gold"]

    adjusted, last = gold("p_adjusted"), design.study.dimensions[-1].key
    assert adjusted == holm(gold("p")) != gold("p")
    assert gold("p_adjusted", only_dimension=last) == adjusted[-1:]
    claims = [one.tested()[0]["is_clear"] for one in findings_in(design.analysis(ratings))]
    assert claims == [p < 0.05 for p in adjusted] != [p < 0.05 for p in gold("p")]
    design.study.primary_dimension = last
    assert gold("p_adjusted") == [*adjusted[:-1], gold("p")[-1]]


def test_the_adjusted_p_counts_dimensions_that_only_a_judge_rated():
    raters = {"e": "expert", "j": "llm"}
    design = Design([{"system": "AB"[n % 2]} for n in range(40)], raters, ["e"])
    given = rated(np.random.default_rng(0), 3 + np.outer(np.arange(40) % 2, [1, 0, 0]))
    gold = design.rows("contrasts", {"e": given[:, :1], "j": given})[0]
    assert (gold["source"], gold["p_adjusted"]) == ("gold", pytest.approx(3 * gold["p"]))
    first, *_ = findings_in(design.analysis({"e": given[:, :1], "j": given}))
    assert (first.source, first.tested()[0]["p_adjusted"]) == ("gold", gold["p_adjusted"])


def test_a_finding_does_not_compare_groups_for_the_judges_that_it_leaves_out(monkeypatch):
    compared, differences = [], GroupEstimates.differences.func
    counted = property(lambda self: compared.append(self) or differences(self))
    monkeypatch.setattr(GroupEstimates, "differences", counted)

    def comparisons(judges):
        raters = {"e": "expert"} | {f"j{n}": "llm" for n in range(judges)}
        design = Design([{"system": "AB"[n % 2]} for n in range(40)], raters, ["e"])
        generator, levels = np.random.default_rng(0), np.full((40, 1), 3)
        [finding] = findings_in(design.analysis({r: rated(generator, levels) for r in raters}))
        compared.clear()
        assert finding.tested()
        return len(set(compared))

    assert comparisons(1) == comparisons(5) > 0
