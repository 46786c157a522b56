"""What an export holds, in each format."""

import io
import json

import openpyxl
import pandas as pd
import pytest

from frameworks.models import Study
from frameworks.studies import pools
from frameworks.studies.setup import create_study
from frameworks.web import spreadsheets
from tests import make


def exported(*arguments):
    return make.records(make.command("export", *arguments).out)


def test_browser_ratings_stand_next_to_imported_ones(rated):
    make.send(make.rater(rated), "/rate/pilot/1/", "123451")
    rows = exported()
    assert list(rows[0])[:9] == [
        "study",
        "conversation_id",
        "turn",
        "rater",
        "kind",
        "dimension",
        "value",
        "origin",
        "time",
    ]
    assert {
        (r["conversation_id"], r["rater"], r["dimension"]): float(r["value"]) for r in rows
    } == make.stored(rated)
    assert {(r["kind"], r["origin"], r["turn"]) for r in rows} == {
        ("crowd", "import", ""),
        ("expert", "browser", ""),
    }
    assert pd.to_datetime([row["time"] for row in rows]).tz is not None


def test_wide_has_a_column_for_each_dimension_of_each_study(rated, write):
    make.study("second", "epitome")
    make.command("import_ratings", write("id,level_explorations\n7,0"), "--study", "second")
    rows = exported("--layout", "wide")
    assert len(rows) == 25
    assert "".join(rows[0][key] for key in make.KEYS) == "543513"
    assert (rows[-1]["level_explorations"], rows[-1]["advice_giving"]) == ("0", "")


@pytest.fixture
def two_scales(frameworks, manager, write):
    """Two studies that rate `advice_giving`, from 1 to 5 and from 1 to 7."""
    make.study_of({"a": [1] * 10}, "five", keys=["advice_giving"])
    toml = manager.get("/admin/frameworks/lend_an_ear.toml").getvalue().decode()
    toml = toml.replace('"lend_an_ear"', '"wider"').replace("max = 5", "max = 7")
    make.command("load_framework", write(toml, "wider.toml"))
    create_study("seven", "wider", conversations_from=Study.objects.get(slug="five"))
    rows = "".join(f"c{n},a,7\n" for n in range(10))
    make.command("import_ratings", write(f"id,rater,advice_giving\n{rows}"), "--study", "seven")


@pytest.mark.parametrize(("layout", "start"), [("wide", ""), ("analysis", "a.")])
def test_one_key_on_two_scales_gets_two_columns(two_scales, layout, start):
    key = f"{start}advice_giving"
    rows = exported("--layout", layout)
    assert {(row["study"], row[f"{key}.lend_an_ear"], row[f"{key}.wider"]) for row in rows} == {
        ("five", "1", ""),
        ("seven", "", "7"),
    }
    assert exported("--layout", layout, "--study", "seven")[0][key] == "7"


def test_each_study_imports_its_own_column_of_a_shared_key(two_scales, write):
    file = write(make.command("export", "--layout", "wide").out)
    for study in Study.objects.all():
        copy = create_study(f"{study.slug}_copy", study.framework.key, conversations_from=study)
        make.command("import_ratings", file, "--study", copy.slug, "--from-study", study.slug)
        assert make.stored(copy) == make.stored(study)


def test_a_pool_stays_pooled_through_wide(rated, write):
    assert "pooled" not in exported("--layout", "wide")[0]
    pools.save_pool(rated, name="mean", kind="crowd")
    file = write(make.command("export", "--layout", "wide").out)
    copy = create_study("copy", "lend_an_ear", conversations_from=rated)
    make.command("import_ratings", file, "--study", "copy")
    assert [one.name for one in copy.raters.filter(pooled=True)] == ["mean"]
    assert make.stored(copy) == make.stored(rated)


def test_pseudonyms_reach_names_in_comments_and_in_a_pools_name(frameworks):
    study = make.study_of({"Ana Lopez": [1], "Will": [2]})
    pools.save_pool(study, name="ana_lopez and others", kind="expert")
    study.raters.get(name="Will").submissions.update(comment="I will ask ana lopez.")
    code = exported("--pseudonyms", "--rater", "Ana Lopez")[0]["rater"]
    [row] = exported("--pseudonyms", "--layout", "comments", "--rater", "Will")
    assert row["comment"] == f"I will ask {code}."
    for layout in ("long", "codebook"):
        assert "lopez" not in make.command("export", "--pseudonyms", "--layout", layout).out.lower()


def test_filters_choose_raters_but_leave_gold_whole(rated):
    rows = exported("--rater", "r3", "--gold")
    assert {row["rater"] for row in rows} == {"r3", "gold"}
    stored = make.stored(rated)
    for row in (row for row in rows if row["rater"] == "gold"):
        members = [stored[row["conversation_id"], name, row["dimension"]] for name in ("r1", "r2")]
        assert float(row["value"]) == sum(members) / 2
    assert exported("--kind", "llm") == []
    assert "“r4”" in make.refusal("export", "--rater", "r4")


def test_the_admin_streams_what_the_command_prints(rated, manager):
    form = {"study": "pilot", "layout": "wide", "format": "csv", "names": "r1\r\nr2", "gold": "on"}
    response = manager.post("/admin/export/", form)
    assert response.streaming
    printed = make.command("export", "--layout", "wide", "--rater", "r1", "--rater", "r2", "--gold")
    assert response.getvalue().decode() == "\ufeff" + printed.out
    assert (
        "covers only the published"
        in manager.post("/admin/export/", form | {"layout": "paper"}).text
    )


def test_xlsx_and_jsonl_keep_ids_as_text(rated, tmp_path):
    make.command("export", "--output", tmp_path / "out.xlsx")
    ids = {row[1].value for row in list(openpyxl.load_workbook(tmp_path / "out.xlsx").active)[1:]}
    lines = make.command("export", "--format", "jsonl").out.splitlines()
    assert ids == {json.loads(line)["conversation_id"] for line in lines} == set(make.texts(rated))


def test_a_refusal_leaves_an_older_file_alone(rated, write):
    older = write("precious")
    make.refusal("export", "--layout", "paper", "--output", older)
    assert older.read_text() == "precious"
    assert "cannot be written" in make.refusal("export", "--output", older / "x.csv")


@pytest.mark.parametrize("text", ["=1+1", "==1", "@SUM(1)", "=)", "-2", "+a", "\t=1", " =1", "'=1"])
def test_text_stays_inert_and_numbers_stay_numbers(text):
    def written(format):
        return b"".join(spreadsheets.WRITERS[format](["text", "number"], [[text, -2]]))

    row = make.records(written("csv").decode())[0]
    assert (row["text"], spreadsheets.unguard(row["text"]), row["number"]) == (
        f"'{text}",
        text,
        "-2",
    )
    cells = openpyxl.load_workbook(io.BytesIO(written("xlsx"))).active[2]
    assert [(cell.value, cell.data_type) for cell in cells] == [(text, "s"), (-2, "n")]
