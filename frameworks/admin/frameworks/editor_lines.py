"""How the framework editor writes options and conditions as lines of text, and reads them back."""

import csv
import io

from frameworks.models.question_types import SEPARATOR
from frameworks.refusal import Refusal
from frameworks.studies.toml_files import Fields
from frameworks.wording import quoted

_COLUMNS = ("label", "key", "guidance")
_BETWEEN = f" {SEPARATOR} "


def options_as_text(options: list[Fields]) -> str:
    """Write each option as a line “Label | key | guidance”.

    The key is written even where it equals the label, so that rewording the label keeps it.
    """
    return "\n".join(_BETWEEN.join(filter(None, map(one.get, _COLUMNS))) for one in options)


def options_from_text(text: str) -> list[Fields]:
    """Read lines “Label | key | guidance”, or those three columns as a spreadsheet copies them.

    The key and the guidance can be left out.
    """
    rows = [[line] for line in text.splitlines()]
    if "\t" in text and len(text) < csv.field_size_limit():
        # A spreadsheet puts tabs between cells, and quotes a cell that holds a line break.
        rows = list(csv.reader(io.StringIO(text, newline=""), "excel-tab"))
    cells = (SEPARATOR.join(row).strip(" |").split(SEPARATOR, 2) for row in rows)
    options = (dict(zip(_COLUMNS, map(_tidied, own), strict=False)) for own in cells)
    return [one for one in options if any(one.values())]


def conditions_as_text(only_if: dict[str, list[str]]) -> str:
    return "\n".join(f"{key} = {_BETWEEN.join(answers)}" for key, answers in only_if.items())


def conditions_from_text(text: str, earlier: list[Fields], where: str) -> dict[str, list[str]]:
    """Read lines such as “Behaviour = Reflection | Praise”, and return them as `only_if`.

    `earlier` holds the tables of the dimensions before this one. A dimension or an option can be
    named by its key or its label.
    """
    found: dict[str, list[str]] = {}
    for line in filter(str.strip, text.splitlines()):
        name, _, answers = line.partition("=")
        if (first := _named(name, earlier)) is None or not answers.strip():
            raise Refusal(
                f"{where} is asked only after {quoted(line.strip())}. Name a dimension that comes "
                "before it, and its answers, as in “Behaviour = Reflection | Praise”."
            )
        for answer in answers.split(SEPARATOR):
            option = _named(answer, first.get("options", [])) or {"label": _tidied(answer)}
            found.setdefault(first["key"], []).append(option.get("key") or option["label"])
    return found


def _named(name: str, tables: list[Fields]) -> Fields | None:
    """Find the table with this key, or failing that with this label. Case is ignored."""
    wanted = _tidied(name).casefold()
    matches = (
        one
        for entry in ("key", "label")
        for one in tables
        if one.get(entry, "").casefold() == wanted
    )
    return next(matches, None) if wanted else None


def _tidied(text: str) -> str:
    return " ".join(text.split())
