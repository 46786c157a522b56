"""Short ways to make, look into, change and compare packages."""

import hashlib
import json
import re
import zipfile

from frameworks.models import Study
from frameworks.refusal import Refusal
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output import formats
from frameworks.reports.tables import TABLES
from frameworks.studies import gold_sets
from tests import make


def export(folder, slug, *options):
    path = folder / f"{slug}-{len(list(folder.glob('*.zip')))}.zip"
    make.command("export", "--study", slug, "--layout", "study", "--output", path, *options)
    return path


def files_in(path):
    with zipfile.ZipFile(path) as archive:
        return {name.partition("/")[2]: archive.read(name).decode() for name in archive.namelist()}


def zipped(path, files, folder="", with_checksums=False):
    if with_checksums:
        manifest = json.loads(files["package.json"])
        for name in manifest["files"]:
            manifest["files"][name] = hashlib.sha256(files[name].encode()).hexdigest()
        files = files | {"package.json": json.dumps(manifest)}
    with zipfile.ZipFile(path, "w") as archive:
        for name, text in files.items():
            archive.writestr(folder + name, text)
    return path


def tables(slug):
    """Return the rows of every table that applies to the study, as its CSV file has them."""
    study = Study.objects.get(slug=slug)
    analysis, found = Analysis.of(study, gold_sets.chosen(study)), {}
    for name, table in TABLES.items():
        try:
            found[name] = make.records(b"".join(formats.render(table, [analysis], "csv")).decode())
        except Refusal:
            continue
    return {name: rows for name, rows in found.items() if rows}


def tables_in(path):
    return {
        name.removeprefix("tables/").removesuffix(".csv"): make.records(text)
        for name, text in files_in(path).items()
        if name.startswith("tables/")
    }


def without(found, *columns):
    return {
        name: [{c: cell for c, cell in row.items() if c not in columns} for row in rows]
        for name, rows in found.items()
    }


def figures(found):
    """Keep the numbers of each row, which stay the same when names and ids become codes.

    They are rounded, because other ids can change the order of a sum.
    """

    def is_number(cell):
        return re.fullmatch(r"-?\d+(\.\d+)?(e-\d+)?", cell)

    labels = "checksum", "conversation_id", "examples", "group", "versus"
    return {
        name: [[round(float(cell), 9) for cell in row.values() if is_number(cell)] for row in rows]
        for name, rows in without(found, *labels).items()
    }
