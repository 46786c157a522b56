"""Every reader of files refuses a hostile one in plain words, under a cap on memory and time."""

import io
import json
import random
import sys
import zipfile
from pathlib import Path

import pytest
import xlsxwriter

from tests.sites import ROOT, Site

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's")

CAPPED = (
    "import resource as r, sys; r.setrlimit(r.RLIMIT_DATA, (600 << 20,) * 2);"
    "r.setrlimit(r.RLIMIT_CPU, (60, 60));"
    f"sys.path.insert(0, {str(ROOT)!r}); from annotation_site.cli import main; main()"
)
UPLOAD = """
import json
from django.contrib.auth.models import User
from django.test import Client
client = Client(headers={{"host": "localhost"}})
client.force_login(User.objects.get_or_create(username="m", is_staff=True, is_superuser=True)[0])
def page(path):
    with open(path, "rb") as file:
        return client.post({url!r}, {{{field!r}: file, **{others!r}}}, follow=True).text
print(json.dumps([page(path) for path in {paths!r}]))
"""
READ = """
import json, shutil
from django.conf import settings
from frameworks.llm.endpoints import endpoints
from frameworks.metrics.listed_models import listed_models
from frameworks.refusal import Refusal
def refusal(path):
    shutil.copy(path, settings.ATTUNE_HOME / {name!r})
    try:
        {reader}()
    except Refusal as refusal:
        return str(refusal)
    finally:
        (settings.ATTUNE_HOME / {name!r}).unlink()
print(json.dumps([refusal(path) for path in {paths!r}]))
"""
IMPORT = """
import json
from django.core.management import CommandError, call_command
def refusal(path):
    try:
        call_command("import_{what}", path, "--study", "s")
    except CommandError as error:
        return str(error)
print(json.dumps([refusal(path) for path in {paths!r}]))
"""

TOML = [
    ("nested more than 16", "a" + ".a" * 20_000 + " = 1"),
    ("nested more than 16", "[a" + """ . "." . '"' """ * 20_000),
    ("nested more than 16", "a = " + "[" * 1000 + "]" * 1000),
    ("nested more than 16", "a = " + "{a.a.a.a.a.a.a.a.a.a = " * 200 + "1" + "}" * 200),
    ("18 digits", "a = " + "9" * 5000),
    ("18 digits", "a = 0x" + "f" * 5000),
    ("larger than 500 kB", "#" * 500_001),
    # As much as the limits on size and keys let through to the parser.
    (
        "nested more than 16",
        f"[{'a.' * 15}a]\n" + "".join(f"{n}{'.a' * 15}=1\n" for n in range(12_000)),
    ),
]
SCALE = "scale = {{ min = 1, max = 5, labels = {{ 1 = '{}' }} }}\n"


def tables(name, count, entries):
    return "".join(f"[[{name}]]\nkey = '{name}{n}'\n{entries}\n" for n in range(count))


def framework(dimensions, label="Low", more=""):
    rest = tables("dimensions", dimensions, "label = 'L'\nquestion = 'Q'")
    return f"key = 'big'\nname = 'Big'\n{SCALE.format(label)}{more}{rest}"


def questionnaire(items, scores, label="Low"):
    rest = tables("items", items, "question = 'Q'") + tables("scores", scores, "items = ['items0']")
    return f"key = 'big'\ntitle = 'Big'\n{SCALE.format(label)}{rest}"


def workbook(sheets, **parts):
    """A workbook, in which each named part gets some XML before a given tag."""
    with xlsxwriter.Workbook(plain := io.BytesIO()) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for at, row in enumerate(rows):
                sheet.write_row(at, 0, row)
    with (
        zipfile.ZipFile(plain) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=3) as new,
    ):
        for name in old.namelist():
            tag, xml = parts.get(name.rpartition("/")[2].partition(".")[0], (b"", b""))
            new.writestr(name, old.read(name).replace(tag, xml + tag, 1))
        new.writestr("noise.bin", random.Random(0).randbytes(10**6))  # so that it is no zip bomb
    return file.getvalue()


SHEETS = {
    "Tasks": [["TaskId", "PID", "Model", "Participant id", "Status", "name", "kind"], [*"tpmpsnk"]],
    "Messages": [["TaskId", "MessageId", "Role", "Content"]],
}
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))


@pytest.fixture(scope="module")
def workbooks():
    def changed(**parts):
        return workbook(SHEETS, **parts)

    doctype = f'<!DOCTYPE a [<!ENTITY e0 "ha">{ENTITIES}]>'.encode()
    return [
        ("zip bomb", changed(sheet1=(b"</sheetData>", b" " * 200_000_000))),
        ("not an XLSX workbook", changed(sheet1=(b"<worksheet", doctype))),
        ("500,000 XML tags", changed(sheet1=(b"</row>", b"<c/>" * 10**7))),
        ("500,000 XML tags", changed(styles=(b"</cellXfs>", b"<xf/>" * 10**7))),
        ("500,000 XML tags", changed(sharedStrings=(b"</si>", b"<r/>" * 10**7))),
    ]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("capped") / "home", (sys.executable, "-c", CAPPED))
    site.run("create_study", "s", "--framework", "epitome")
    return site


@pytest.fixture
def refuses(site, write):
    def refuses(cases, script, **values):
        paths = [str(write(content, f"file{n}")) for n, (_, content) in enumerate(cases)]
        code = script.format(paths=paths, **values)
        answers = json.loads(site.run("shell", "--no-imports", "-c", code).stdout)
        for path in paths:
            Path(path).unlink()
        for (words, _), answer in zip(cases, answers, strict=True):
            assert words in answer

    return refuses


def test_frameworks(refuses):
    languages = "".join(
        f"translations.{c}.name = 'N'\n" for c in ["ar", "de", "es", "fr", "it", "nl"]
    )
    own = [
        ("at most 200 dimensions", framework(5000)),
        ("are over 500 kB", framework(200, "x" * 400_000)),
        ("at most 5 languages", framework(1, more=languages)),
        ("Loaded big, with 200 dimensions", framework(200)),
    ]
    refuses(TOML + own, UPLOAD, url="/admin/frameworks/", field="file", others={})


def test_questionnaires(refuses):
    own = [
        ("1 to 200 questions", questionnaire(201, 0)),
        ("at most 200 scores", questionnaire(1, 5000)),
        ("are over 500 kB", questionnaire(200, 0, "x" * 400_000)),
        ("is saved", questionnaire(200, 200)),
    ]
    url = "/admin/studies/s/questionnaires/"
    refuses(TOML + own, UPLOAD, url=url, field="file", others={"when": "intake"})


@pytest.mark.parametrize(
    ("name", "reader"), [("endpoints.toml", "endpoints"), ("models.toml", "listed_models")]
)
def test_the_operators_files(refuses, name, reader):
    refuses(TOML, READ, name=name, reader=reader)


def test_a_roster(refuses, workbooks):
    cases = [("more than 5,000 rows", "name,kind\n" + "a,b\n" * 900_000), *workbooks]
    url = "/admin/studies/s/data/roster/import/"
    refuses(cases, UPLOAD, url=url, field="import_file", others={"format": 0})


def test_prolifics_list(refuses, workbooks):
    rows = "".join(f"{n},x\n" for n in range(500_000))
    cases = [("more than 50,000 rows", f"Participant id,Status\n{rows}"), *workbooks]
    refuses(cases, UPLOAD, url="/admin/studies/s/crowd/prolific/", field="file", others={})


def test_the_workbook_of_sense7(refuses, workbooks):
    wide = [["TaskId", "PID", "Model", *(f"c{n}" for n in range(1990))]]
    rows = b"<row><c><v>1</v></c></row>" * 500_000
    many = workbook(SHEETS | {"Tasks": wide}, sheet1=(b"</sheetData>", rows))
    cases = [("more than 5,000,000 cells", many), *workbooks]
    refuses(cases, UPLOAD, url="/admin/sense7/", field="file", others={"slug": "new"})


@pytest.mark.parametrize("what", ["conversations", "contexts", "ratings", "measurements"])
def test_imports(refuses, workbooks, what):
    cases = [
        ("more than 2,000 columns", b"," * 90_000_000),
        ("too many values", b"[" + b"[]," * 20_000_000 + b"[]]"),
        *workbooks,
    ]
    refuses(cases, IMPORT, what=what)


def test_metrics(site, write):
    def imported(names):
        file = write(f"id,{','.join(f'm{n}' for n in names)}\nc{',0.5' * len(names)}\n")
        return site.run("import_measurements", file, "--study", "s", check=False).stderr

    site.run("import_conversations", write("id,post,reply\nc,Hi,Oh\n"), "--study", "s")
    assert "1,900 imported metrics, and may have 300" in imported(range(1900))
    assert "may have" not in imported(range(300))
    assert "301 imported metrics" in imported([300])
