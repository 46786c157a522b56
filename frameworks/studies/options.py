"""Checking the options of a question, in a framework's file or a questionnaire's."""

from typing import Any

from frameworks.models.question_types import NO_OPTION, SEPARATOR
from frameworks.refusal import Refusal
from frameworks.studies.toml_files import Fields, checked
from frameworks.wording import quoted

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
    """Check the translations of a dimension's options, and return them by the options' keys."""
    if len(given) != len(options):
        raise Refusal(f"{where} needs as many options as the question, in the same order.")
    tables = [_table(one, "label", where) for one in given]
    labels = texts_in([one["label"] for one in tables], where)
    return {
        option["key"]: {"label": label} | ({"guidance": one["guidance"]} if one["guidance"] else {})
        for option, label, one in zip(options, labels, tables, strict=True)
    }


def _table(option: Any, text_is: str, where: str) -> Fields:
    """Return an option as a table. If it is a plain text, that becomes the entry `text_is`."""
    table = dict(option) if isinstance(option, dict) else {text_is: option}
    # An option's key can be any text, which `checked` does not allow of a key.
    key = table.pop("key", "")
    return checked(table, {"label": str, "guidance": str}, (), f"an option of {where}") | {
        "key": key
    }
