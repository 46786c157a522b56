"""Reading one cell of a file as an answer to an item of a questionnaire."""

from typing import Any

from frameworks.exchange.imports.ratings.values import unambiguous
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading.column_values import GAPS
from frameworks.exchange.reading.numbers import may_have_thousands, number_in, whole_number_in
from frameworks.exchange.reading.option_names import OptionNames
from frameworks.exchange.reading.table import plain
from frameworks.studies.questionnaires.content import Answer, Item
from frameworks.studies.questionnaires.format import RANK_SEPARATOR
from frameworks.wording import quoted


def read_answer(cell: str, item: Item) -> Answer | None:
    """Return the cell's answer to a questionnaire item, or None if the answer is missing.

    Choices and scale labels are matched in any letter case, and in any of the item's languages.
    """
    text = cell.replace("\r\n", "\n").strip()
    answer = _read(text, item)
    if text and item.fits(answer):
        return answer
    if not text or text.casefold() in GAPS:
        return None
    raise BadCell(f"{quoted(text)} is no answer to {item.key}, which takes {item.takes}.")


def _read(text: str, item: Item) -> Any:
    if item.type == "text":
        return text
    if item.type == "choice":
        return _option(text, item)
    if item.type == "ranking":
        return [_option(part.strip(), item) for part in text.split(RANK_SEPARATOR)]
    if may_have_thousands(text, "comma"):
        raise BadCell(f"the comma in {text} may mark thousands or decimals. Write it without one.")
    if (number := number_in(text)) is not None:
        return number if whole_number_in(text) is None else int(number)
    languages = (item.scale, *item.translations.values())
    labels = ((label, int(p)) for one in languages for p, label in one.get("labels", {}).items())
    return unambiguous(labels).get(plain(text))


def _option(text: str, item: Item) -> str:
    spellings = (item.options, *(one.get("options", ()) for one in item.translations.values()))
    pairs = (pair for own in spellings for pair in zip(own, item.options, strict=False))
    return OptionNames(pairs).one(text) or text
