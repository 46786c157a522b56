"""Reading one cell of a file as the answer to a question that has options."""

import re
from functools import lru_cache

from frameworks.exchange.options import IGNORE
from frameworks.exchange.problems import BadCell
from frameworks.exchange.reading import label_studio
from frameworks.exchange.reading.json_records import as_text
from frameworks.exchange.reading.option_names import OptionNames, folded
from frameworks.exchange.reading.structure import nested
from frameworks.models import Dimension
from frameworks.models.question_types import NO_OPTION, SEPARATOR
from frameworks.wording import nearest, quoted

_index = lru_cache(maxsize=64)(OptionNames)


def names_of(dimension: Dimension) -> OptionNames:
    return _index(_named(dimension))


def _named(dimension: Dimension) -> tuple[tuple[str, str], ...]:
    """Pair each option's key, and its label in each language, with the key."""
    own = [(one[name], one["key"]) for one in dimension.options for name in ("key", "label")]
    languages = dimension.in_each_language("option_translations")
    return *own, *((one["label"], key) for by_key in languages for key, one in by_key.items())


def parts_of(text: str) -> list[str]:
    """List the items of a JSON list or of Label Studio's `{"choices": […]}`.

    Any other text is one item, without the apostrophe that a spreadsheet may have put before it.
    """
    value = nested(text)
    if isinstance(value, list) and len(value) == 1 and isinstance(value[0], dict):
        value = value[0]
    if isinstance(value, dict) and len(value) == 1:
        value = label_studio.answer(value)
    if isinstance(value, list):
        return list(map(as_text, value))
    return [value if isinstance(value, str) else re.sub(r'^="(.*)"$|^\'(.+)$', r"\1\2", text)]


def read_code(text: str, dimension: Dimension) -> float | None:
    """Return the number that stores the options which a text names, or None if it is no answer."""
    names, answers = names_of(dimension), dimension.answers
    if not text.startswith(("[", "{", "'")) and (keys := names.several(text)):
        return answers.value_of(keys)
    parts = parts_of(text)
    if any(nested(part) is not None and part not in dimension.option_keys for part in parts):
        return None  # A list of lists holds several raters' answers.
    found = [names.several(one) or [NO_OPTION] * (folded(one) == NO_OPTION) for one in parts]
    return answers.value_of([key for own in found for key in own]) if all(found) else None


def nearest_answer(text: str, dimension: Dimension) -> str:
    """Guess the answer that a misspelt text means, as a file would have it. Return "" for none."""
    names, by_name = names_of(dimension), {folded(name): key for name, key in _named(dimension)}
    parts = [part for one in parts_of(text)[:20] for part in re.split("[|;,]", one)[:20]]
    keys = [names.one(one) or by_name.get(nearest(folded(one), by_name) or "", "") for one in parts]
    return "" if dimension.answers.value_of(keys) is None else SEPARATOR.join(keys)


def unknown_code(text: str, dimension: Dimension) -> BadCell:
    close = nearest_answer(text, dimension)
    subject = f"{dimension.key}: {' '.join(text[:500].split())}"
    return BadCell(
        f"{quoted(text)} is no answer to {dimension.key}, which takes {dimension.answers.takes}. "
        + (f"The nearest is {quoted(close)}. " if close else "")
        + f'Say what it stands for with --label="{subject}={close or "OPTION"}", or ={IGNORE} for '
        "no answer.",
        ("labels", subject),
    )
