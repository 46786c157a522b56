"""Files far beyond a limit are refused by every way in, and large ordinary ones are read."""

import io
import json

import openpyxl
import pytest
import xlsxwriter
from django.contrib.auth.models import User
from hypothesis import given
from hypothesis import strategies as st

from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading import json_records, limits, table
from frameworks.exchange.reading.file import PIECE, File
from tests import make
from tests.admin.test_importing import upload
from tests.api.calling import Api, failure
from tests.exchange.resources import steps
from tests.exchange.test_limits import rezipped

pytestmark = pytest.mark.slow

BYTES, TURNS = "ATTUNE_MAX_CONVERSATION_BYTES", "ATTUNE_MAX_TURNS"
LONG = "so tired " * 10**6
RECORD = {"id": "c", "post": "Hi", "reply": "Oh"}
MESSAGE = {"role": "user", "content": "Hi" * 500}


def refusal(write, content, what="conversations"):
    return make.refusal(f"import_{what}", write(content), "--study", "pilot")


def rows(content):
    found = table.read_table(File("file", content), Options(), lambda name: False)
    return [found.header, *(cells for _, cells in found.rows(Problems()))]


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def long_workbook():
    return rezipped({"xl/worksheets/sheet2.xml": f"<t>{LONG}{'a' * 900_000}</t>"})


@pytest.mark.parametrize(
    "content",
    [
        lambda: f"id,post,reply\nc,{LONG},Oh\n",
        lambda: 'id,transcript\nc,"' + f"Seeker: {LONG[:900]}\n" * 9000 + '"\n',
        lambda: json.dumps([RECORD | {"post": LONG}]),
        lambda: json.dumps(RECORD | {"post": LONG}),
        lambda: f"{json.dumps(RECORD)}\n{json.dumps(RECORD | {'post': LONG})}",
        lambda: json.dumps({"id": "c", "messages": [MESSAGE] * 9000}),
        lambda: json.dumps(RECORD | {"metadata": {f"m{n}": LONG[: 10**6] for n in range(9)}}),
        long_workbook,
    ],
    ids=["cell", "lines", "array", "object", "JSON Lines", "chat", "metadata", "XLSX"],
)
def test_a_row_that_is_far_too_long(study, write, content):
    said = refusal(write, content())
    assert "over 8,000,000 characters" in said
    assert BYTES in said


def test_every_way_in_names_the_limit(rated, manager, write):
    content = long_workbook()
    api = Api.of(User.objects.get(username="manager"))
    assert BYTES in refusal(write, content, "ratings")
    assert BYTES in make.refusal("score", write(content), "--scale", "1-5")
    assert BYTES in str(failure(api.post("studies/pilot/conversations", content), 422))
    for name in ("roster", "adjudications"):
        assert BYTES in steps.problems(steps.preview(manager, name, content))
    wide = f"id,post,reply{',x' * 2000}"
    assert "ATTUNE_MAX_COLUMNS" in upload(manager, "conversations", wide).text


def test_metadata_counts_towards_a_conversations_size(study, write, settings):
    settings.ATTUNE_MAX_CONVERSATION_BYTES = 100
    said = refusal(write, f"id,post,reply,notes\nc,Hi,Oh,{'x' * 92}")
    assert f"over 100 bytes ({BYTES}) with its metadata, of which “notes”" in said
    fits = write(f"id,post,reply,notes\nc,Hi,Oh,{'x' * 91}")
    make.command("import_conversations", fits, "--study", "pilot")
    assert "with what the study holds" in refusal(write, "id,post,reply,more\nc,Hi,Oh,x")


@pytest.mark.parametrize("form", ["csv", "json"])
def test_reading_stops_at_far_too_many_turns(study, write, settings, form):
    settings.ATTUNE_MAX_TURNS = 10
    records = [
        {"id": "c", "turn": n, "model": "m", "speaker": "user", "text": "Hi"} for n in range(99)
    ]
    lines = [",".join(map(str, row)) for row in [records[0], *map(dict.values, records)]]
    content = "\n".join(lines if form == "csv" else map(json.dumps, records))
    said = refusal(write, content + '\n"This damaged line is never reached')
    assert f"“c” has over 10 turns ({TURNS})" in said


def test_reading_stops_in_a_file_that_is_wrong_throughout(study, write, monkeypatch):
    monkeypatch.setattr(table, "MOST_PROBLEMS", 5)
    assert "line 7: reading stopped" in refusal(write, "id,speaker,text\n" + "c,A,Hi\n" * 9)
    said = refusal(write, "id,rater,turn,advice_giving\n" + "007,r,2001,1\n" * 9, "ratings")
    assert "line 7: reading stopped" in said
    assert TURNS in said


def test_a_far_cell_is_refused_only_if_it_has_a_value():
    book = openpyxl.Workbook()
    book.active.append(["id", "post"])
    for number in range(2, 150):
        book.active.append([f"c{number}", "Hi"])
        book.active[f"XFD{number}"].number_format = "0.0"
    assert rows(saved(book))[1:] == [[f"c{number}", "Hi"] for number in range(2, 150)]
    book.active["XFD20000"] = "stray"
    with pytest.raises(BadFile, match="cell XFD20000: the table has more than 2,000 columns"):
        rows(saved(book))


def test_a_sheet_is_not_cut_short_at_its_last_row(monkeypatch):
    monkeypatch.setattr("frameworks.exchange.reading.workbooks._LAST_ROW", 3)
    with pytest.raises(BadFile, match="more than the 3 rows"):
        rows(steps.workbook([["id", "post"]] + [["c", "Hi"]] * 3))


def test_a_text_that_cells_share_counts_each_time(settings):
    settings.ATTUNE_MAX_UNPACKED_MB = 1
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        book.add_worksheet().write_column(0, 0, ["post", *[LONG[:30_000]] * 34])
    with pytest.raises(BadFile, match="ATTUNE_MAX_UNPACKED_MB"):
        rows(content.getvalue())


@pytest.mark.parametrize("layout", ["array", "lines", "wrapped", "by id"])
def test_json_that_is_longer_than_a_row_is_read_whole(monkeypatch, layout):
    monkeypatch.setattr(limits, "longest_row", lambda: 200)
    records = [{"id": f"c{n}", "post": f'é"😀{n}', "n": n / 8} for n in range(99)]
    records[-1]["late"] = True
    content = {
        "array": json.dumps(records, indent=1),
        "lines": "\r\n".join(map(json.dumps, records)),
        "wrapped": json.dumps({"data": records}),
        "by id": json.dumps({record["id"]: record for record in records}),
    }[layout]
    assert rows(content.encode()) == [
        ["id", "post", "n", "late"],
        *([r["id"], r["post"], str(r["n"]), "true" if "late" in r else ""] for r in records),
    ]


@given(
    st.lists(
        st.dictionaries(st.text(max_size=3), st.none() | st.booleans() | st.text()), min_size=1
    ),
    st.integers(0, 20),
    st.sampled_from([None, 2]),
)
def test_where_the_text_is_cut_makes_no_difference(items, room, indent):
    longest = max(len(json.dumps([item], indent=indent)) for item in items) + room
    file = File("f", json.dumps(items, indent=indent).encode())
    assert [item for _, item in json_records.json_values(file, longest, in_list=True)] == items


@pytest.mark.parametrize(("joint", "indent"), [("", None), ("\r", None), (" \n\n", 2)])
def test_records_may_follow_each_other_in_any_way(joint, indent):
    records = [{"id": 12345678901234567890123, "n": float("nan")}, {"id": "} {", "n": 1.0}]
    content = joint.join(json.dumps(record, indent=indent) for record in records)
    assert rows(content.encode())[1:] == [["12345678901234567890123", "NaN"], ["} {", "1.0"]]


@pytest.mark.parametrize("end", ["", ",", ",]", "]]", ' {"id": "c"}]', ', {"id": "c'])
def test_a_long_list_that_ends_wrongly_is_refused_with_its_line(monkeypatch, end):
    monkeypatch.setattr(limits, "longest_row", lambda: 200)
    content = "[" + ",\n".join([json.dumps(RECORD)] * 99) + end
    with pytest.raises(BadFile, match="line 99: this is not valid JSON"):
        rows(content.encode())


def test_a_fault_far_into_a_file_is_given_its_line(monkeypatch):
    monkeypatch.setattr(limits, "longest_row", lambda: 2000)
    good = json.dumps({"post": "é" * 500}, ensure_ascii=False).encode() + b"\n"
    count = 2 * PIECE // len(good)
    with pytest.raises(BadFile, match=f"line {count + 1}: this is not valid JSON"):
        rows(good * count + b'{"post": nothing}\n' + good)
    with pytest.raises(BadFile, match=f"line {count + 1}: this is not utf-8"):
        table.read_table(
            File("f", good * count + b"\xff\n" + good), Options(encoding="utf-8"), bool
        )
