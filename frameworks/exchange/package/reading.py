"""Reading a package's zip into checked rows. Nothing here touches the database."""

import csv
import hashlib
import json
import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from pydantic import NonNegativeInt, TypeAdapter

from frameworks import __version__, progress
from frameworks.exchange.package.format import (
    FORMAT,
    MANIFEST,
    PARTS,
    Column,
    Part,
)
from frameworks.exchange.package.option_keys import ANSWERED
from frameworks.exchange.reading.archives import DAMAGE, open_zip
from frameworks.exchange.reading.delimited import delimited_grids
from frameworks.exchange.reading.file import File
from frameworks.storable import storable
from frameworks.studies.frameworks import files as framework_files
from frameworks.studies.toml_files import Fields, parsed_file
from frameworks.web.spreadsheets import unguard
from frameworks.wording import listed, quoted

_UNCHANGED = "Load the package as it was exported. To change a study, load it and then edit it."


@dataclass
class Package:
    rows: dict[str, list[Any]]  # each part's `Row`s, by the part's name
    frameworks: dict[str, tuple[Fields, list[Fields]]]  # as `frameworks.files.parse` gives them
    has_texts: bool
    origins: dict[str, dict[str, int]]  # each round's `Study.origin`, by its slug

    @property
    def study(self) -> Any:
        """The row of the study that was exported. Any rows before it are its earlier rounds."""
        return self.rows["studies"][-1]


def read(file: File) -> Package:
    archive = open_zip(file)
    members = {one.filename.replace("\\", "/"): one for one in archive.infolist()}
    # Zipping an unpacked package again can put its files inside further folders.
    manifests = [name for name in members if f"/{name}".endswith(f"/{MANIFEST}")]
    if len(manifests) > 1:
        raise file.fault("it holds several packages. Zip one package's folder alone.")
    if not manifests:
        raise file.fault(
            f"it is not a replication package, because it has no {MANIFEST}. "
            "A package is the zip that Export makes under “Everything”."
        )
    folder = manifests[0].removesuffix(MANIFEST)

    def content(name: str) -> bytes:
        if (member := members.get(folder + name)) is None:
            raise file.fault(f"it lacks {quoted(name)}. {_UNCHANGED}")
        try:
            return archive.read(member)
        except DAMAGE as error:
            raise file.fault(f"{quoted(name)} in it is damaged. Get the package again.") from error

    manifest = _manifest(file, content(MANIFEST))
    files = {name: content(name) for name in manifest["files"]}
    edited = [name for name, own in files.items() if checksum(own) != manifest["files"][name]]
    if any(folder + part.path in members and part.path not in files for part in PARTS):
        edited.append(MANIFEST)  # It no longer lists a data file, whose rows would be lost.
    if edited:
        raise file.fault(f"{listed(edited)} changed after the export. {_UNCHANGED}")
    return parsed(files, manifest)


def checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def parsed(files: dict[str, bytes], manifest: dict[str, Any]) -> Package:
    """Parse and check the data files and frameworks, which are given by their paths."""
    known = {part.path for part in PARTS}
    frameworks = {}
    for path in files.keys() - known:
        if not path.startswith("frameworks/"):
            raise File(MANIFEST, b"").fault(f"it lists {quoted(path)}, which no package has.")
        fields, dimensions = parsed_file(path, files[path], framework_files.parse)
        frameworks[fields["key"]] = fields, dimensions
    rows = {}
    coded: set[tuple[str, str]] = set()
    for done, part in enumerate(PARTS):
        progress.report("Reading the package", done, len(PARTS))
        content = files.get(part.path)
        rows[part.name] = _rows(part, File(part.path, content), coded) if content else []
        if part is PARTS[0]:
            coded = _with_options(rows[part.name], frameworks)
    studies, slugs = File(PARTS[0].path, b""), [row.study for row in rows["studies"]]
    if not slugs or len(set(slugs)) < len(slugs):
        raise studies.fault("it must have one row for each study.")
    if missing := {row.framework for row in rows["studies"]} - frameworks.keys():
        raise studies.fault(f"the package lacks its framework {listed(missing)}.")
    return Package(rows, frameworks, not manifest.get("without_texts"), manifest.get("origins", {}))


def _with_options(
    studies: list[Any], frameworks: dict[str, tuple[Fields, list[Fields]]]
) -> set[tuple[str, str]]:
    """Return the study's slug and the dimension's key of each question that has options."""
    own = (
        (row.study, frameworks[row.framework][1]) for row in studies if row.framework in frameworks
    )
    return {(slug, one["key"]) for slug, dimensions in own for one in dimensions if one["options"]}


def _manifest(file: File, content: bytes) -> dict[str, Any]:
    try:
        manifest = json.loads(content)
        is_newer = manifest["format"] > FORMAT
        if not is_newer:
            TypeAdapter(dict[str, str]).validate_python(manifest["files"])
            origins = TypeAdapter(dict[str, dict[str, NonNegativeInt]])
            origins.validate_python(manifest.get("origins", {}), strict=True)
    except (ValueError, TypeError, KeyError, RecursionError) as error:
        raise file.fault(f"its {MANIFEST} is damaged, or is not Attune's. {_UNCHANGED}") from error
    if is_newer:
        raise file.fault(
            f"it was made by a newer Attune ({quoted(str(manifest.get('attune')))}), in a format "
            f"that this one ({__version__}) cannot read. Upgrade Attune, and load it again."
        )
    return manifest


def _rows(part: Part, file: File, coded: set[tuple[str, str]]) -> list[Any]:
    """Read a data file. The answers to the questions in `coded` stay text: their options' keys."""
    try:
        [grid] = delimited_grids(file, "a,b")
        lines = grid.lines()
        _, header = next(lines, (1, []))
        readers = {column.name: _reader(part, column) for column in part.columns}
        if unknown := [name for name in header if name not in readers]:
            raise file.fault(f"no package has the column {quoted(unknown[0])}.")
        # A column that was added in a later format takes its field's default.
        absent = {c.name: _default(part, c, file) for c in part.columns if c.name not in header}
        in_order = [readers[name] for name in header]
        names, rows = [*header, *absent], []
        places = [names.index(column.name) for column in part.columns]
        with_keys = [_keys if name == "value" else readers[name] for name in header]
        has_keys = coded and part.model in ANSWERED
        question_of = (
            itemgetter(header.index("study"), header.index("dimension")) if has_keys else None
        )
        for number, cells in lines:
            is_coded = (
                question_of
                and len(cells) == len(header)
                and tuple(map(unguard, question_of(cells))) in coded
            )
            try:
                own = with_keys if is_coded else in_order
                values = [read(cell) for read, cell in zip(own, cells, strict=True)]
            except _BadCell as bad:
                raise file.fault(str(bad), f"line {number}") from bad
            values += absent.values()
            rows.append(part.Row._make(map(values.__getitem__, places)))
    except (ValueError, csv.Error) as error:
        raise file.fault("it is not a table of UTF-8 text with rows of one length.") from error
    return rows


def _keys(cell: str) -> str | None:
    return unguard(cell) or None


def _default(part: Part, column: Column, file: File) -> Any:
    field = part.fields_behind(column)[0]
    if not (field.has_default() or field.null or field.blank):
        raise file.fault(f"it lacks the column {column.name}.")
    return field.get_default()


class _BadCell(Exception):
    """A cell's text is not a value that its column can hold."""


def _reader(part: Part, column: Column) -> Callable[[str], Any]:
    """Make the function that turns one of this column's cells into a checked value."""
    *through, field = part.fields_behind(column)
    is_optional = field.null or any(one.null for one in through)
    shape = TypeAdapter(column.shape) if column.shape else None

    def read(cell: str) -> Any:
        if is_optional and not cell:
            return None
        try:
            value = _value(field, unguard(cell))
            if shape:
                shape.validate_python(value, strict=True)
        except (ValueError, ValidationError, RecursionError) as error:
            raise _BadCell(f"the column {column.name} cannot hold {quoted(cell)}.") from error
        return value

    # Most cells repeat an earlier one, such as a rater's name, and can then share its value.
    return read if isinstance(field, models.JSONField) else lru_cache(maxsize=4096)(read)


def _value(field: "models.Field[Any, Any]", text: str) -> Any:
    if isinstance(field, models.UUIDField):
        return uuid.UUID(uuid.uuid4().hex[:16] + text)  # It keeps the original's `lineage`.
    if isinstance(field, models.JSONField):
        return storable(json.loads(text, parse_float=_finite, parse_constant=_finite))
    if isinstance(field, models.FloatField):
        return _finite(text)
    if isinstance(field, models.DateTimeField):
        if (time := datetime.fromisoformat(text)).tzinfo is None:
            raise ValueError("no time zone")
        return time
    value = field.to_python(storable(text))
    field.run_validators(value)
    if field.choices and (value or not field.blank):
        field.validate(value, None)
    return value


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError("not finite")
    return number
