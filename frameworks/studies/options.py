"""Checking the options of a question, in a framework's file or a questionnaire's."""

from typing import Any

from frameworks.models.question_types import NO_OPTION, SEPARATOR
from frameworks.refusal import Refusal
from frameworks.studies.toml_files import Fields, checked
from frameworks.wording import listed, quoted

_MOST_OPTIONS = 50
# A rating stores several options as the bits of one number. Forty bits keep it within the 14 digits
# to which ratings are compared.
_MOST_AT_ONCE = 40
_NOT_APPLICABLE = {"na", "n/a", "not applicable"}


def texts_in(given: list[Any], where: str) -> list[str]:
    """Check a list of options that are plain texts, and return them with their spaces tidied."""
    if not all(isinstance(one, str) and one.strip() and "\0" not in one for one in given):
        raise Refusal(f"each option of {where} must be text, in quotation marks.")
    options = [" ".join(one.split()) for one in given]
    if not 2 <= len(options) <= _MOST_OPTIONS or max(map(len, options)) > 200:
        raise Refusal(f"{where} needs 2 to {_MOST_OPTIONS} options, of up to 200 characters.")
    folded = [one.casefold() for one in options]
    if repeated := next((one for at, one in enumerate(folded) if one in folded[:at]), ""):
        raise Refusal(f"{where} has the option {quoted(repeated)} twice.")
    if any(SEPARATOR in one for one in options):
        raise Refusal(f"no option of {where} may hold {SEPARATOR}, which exports put between.")
    return options


def options_in(given: list[Any], where: str, *, takes_several: bool) -> list[Fields]:
    """Check a dimension's options, and return a `key`, a `label` and `guidance` for each.

    An option is a table with those entries, or a text that serves as both its key and its label.
    """
    tables = [_table(one, "key", where) for one in given]
    keys = texts_in([one["key"] or one["label"] for one in tables], where)
    labels = texts_in([one["label"] or one["key"] for one in tables], where)
    if takes_several and len(keys) > _MOST_AT_ONCE:
        raise Refusal(f"{where} takes several options, and so can have at most {_MOST_AT_ONCE}.")
    owners: dict[str, str] = {}
    for key, label in zip(keys, labels, strict=True):
        for name in (key.casefold(), label.casefold()):
            if name in _NOT_APPLICABLE:
                raise Refusal(
                    f"{where} cannot have the option {quoted(name)}. "
                    "Allow “not applicable” instead, with allows_not_applicable."
                )
            if takes_several and name == NO_OPTION:
                raise Refusal(f"{where} needs no option {quoted(name)}, which is always offered.")
            if owners.setdefault(name, key) != key:
                raise Refusal(f"{where} has two options that are called {quoted(name)}.")
    return [
        {"key": key, "label": label, "guidance": one["guidance"]}
        for key, label, one in zip(keys, labels, tables, strict=True)
    ]


def translations_of(options: list[Fields], given: list[Any], where: str) -> dict[str, Fields]:
    """Check the translations of a dimension's options, and return them by the options' keys.

    A translation that names a `key` belongs to that option. The other translations belong to the
    remaining options, in order.
    """
    tables = [_table(one, "label", where) for one in given]
    keys, named = [one["key"] for one in options], [one["key"] for one in tables if one["key"]]
    if unknown := [quoted(str(key)) for key in named if key not in keys or named.count(key) > 1]:
        raise Refusal(
            f"{where} names {unknown[0]} twice, or it is not an option's key. "
            f"The keys are {listed(keys)}."
        )
    if len(tables) != len(keys):
        raise Refusal(f"{where} needs as many options as the question: translate all, or none.")
    labels = texts_in([one["label"] for one in tables], where)
    remaining = (key for key in keys if key not in named)
    return {
        one["key"] or next(remaining): {"label": label}
        | ({"guidance": one["guidance"]} if one["guidance"] else {})
        for label, one in zip(labels, tables, strict=True)
    }


def _table(option: Any, text_is: str, where: str) -> Fields:
    """Return an option as a table. If it is a plain text, that becomes the entry `text_is`."""
    table = dict(option) if isinstance(option, dict) else {text_is: option}
    # An option's key can be any text, which `checked` does not allow of a key.
    key = table.pop("key", "")
    texts = checked(table, {"label": str, "guidance": str}, (), f"an option of {where}")
    return {"key": key} | {name: " ".join(text.split()) for name, text in texts.items()}
