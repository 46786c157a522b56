"""The options of an import.

The command-line flags, the API's parameters and the preview page's form are all generated from the
definitions here.
"""

# ruff: noqa: RUF009 (`_option` returns a `field`, so no default is shared)

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from frameworks.models import Kind, Role

IGNORE = "ignore"
JOIN = "join"
RATERS = "raters"
REPEATS = {
    "first": "Keep the first",
    "last": "Keep the last",
    "mean": "Take their mean",
    JOIN: "Join their options into one answer",
    RATERS: "Take each row as another rater",
    IGNORE: "Leave them out",
}
DECIMAL_MARKS = {"comma": "A comma, as in 2,5", "point": "A point, as in 2.5"}
_KINDS = {"": "As known, or else crowd"} | dict(Kind.choices)
_ROLES = {"": "Not known"} | {role: f"The {role}" for role in Role.values}

_TEXTS, _RATINGS, _SCORE = {"conversations", "contexts"}, {"ratings"}, {"score"}
_ANSWERS, _SCORES = _RATINGS | _SCORE, _RATINGS | {"measurements"}
_IMPORTS = _TEXTS | _SCORES
_ALL = _IMPORTS | _SCORE


@dataclass(frozen=True)
class Option:
    takers: set[str]  # the kinds of import that accept the option; "score" is `attune score`
    label: str  # the name of the option's control in the preview
    help: str = ""
    form: str = ""  # how the value is written, such as HEADER=MEANING
    choices: Mapping[str, str] = field(default_factory=dict)  # each value's label in the preview
    bounds: tuple[int, int] | tuple[None, None] = (None, None)


def _option(unset: Any, *about: Any, **more: Any) -> Any:
    make = type(unset) if isinstance(unset, dict | list) else lambda: unset
    return field(default_factory=make, metadata={"option": Option(*about, **more)})


@dataclass
class Options:
    """The user's instructions for reading a file, for the cases where a guess would be unsafe."""

    columns: dict[str, str] = _option(
        {}, _ALL, "Read as", "Say what a column holds, or ignore.", "HEADER=MEANING"
    )
    leave_out: list[str] = _option(
        [], _ALL, "Leave out the rows where", "Skip the rows with this value.", "HEADER=VALUE"
    )
    sheet: str = _option("", _ALL, "Worksheet", "The worksheet to read.")
    encoding: str = _option("", _ALL, "Encoding", "For a file that is not Unicode, such as cp1252.")
    from_study: str = _option("", _ALL, "Take the rows of the study", form="SLUG")
    replace: bool = _option(False, _IMPORTS, "Overwrite what differs from the study")
    keep_existing: bool = _option(False, _IMPORTS, "Keep what the study has where they differ")
    keep_ratings: bool = _option(False, {"conversations"}, "The ratings hold for the new text too")

    rater: str = _option("", _RATINGS, "Rater", "Whose they are, if no column says.", "NAME")
    rater_names: dict[str, str] = _option(
        {}, _ANSWERS, "… is", "Rename a rater, or join two.", "NAME=OTHER"
    )
    kind: str = _option("", _RATINGS, "Kind of rater", choices=_KINDS)
    pooled: bool = _option(False, _RATINGS, "Each value is the mean of several people")
    dimension: str = _option("", _ANSWERS, "Dimension, if each column is a rater", form="KEY")
    dimension_names: dict[str, str] = _option(
        {}, _ANSWERS, "… means", "Say which dimension a row means, or ignore.", "NAME=KEY"
    )
    rows_are_raters: bool = _option(
        False, _ANSWERS, "Each row is a rater, and the columns are conversations"
    )
    by_position: bool = _option(False, _SCORE, "Pair the rows of files that have no ids")
    conversations: str = _option(
        "", _ANSWERS, "Conversations, in the order of the columns", form="A,B"
    )
    labels: dict[str, str] = _option(
        {},
        _ANSWERS,
        "… means",
        'Give an answer a number, an option, or ignore. "KEY: ANSWER" is for one dimension.',
        "ANSWER=MEANING",
    )
    shift: int | None = _option(
        None, _ANSWERS, "Add to every number", form="N", bounds=(-10_000, 10_000)
    )
    decimal_mark: str = _option("", _SCORES | _SCORE, "Decimal mark", choices=DECIMAL_MARKS)
    closing_number: bool = _option(
        False,
        _ANSWERS,
        "Take the number that ends each text",
        'Only a rating, as in "Score: 4" or "[[4]]".',
    )
    repeats: str = _option("", _ANSWERS, "Where rows disagree", choices=REPEATS)
    skip_unknown: bool = _option(False, _SCORES, "Leave out conversations that the study lacks")
    match_zeros: bool = _option(False, _SCORES, "Match ids that differ only in leading zeros")

    speakers: dict[str, str] = _option(
        {}, _TEXTS | _RATINGS, "… means", "Seeker, supporter, ignore, or just text.", "NAME=ROLE"
    )
    first_speaker: str = _option(
        "", _TEXTS | _RATINGS, "Where no name gives the role, the first speaker is", choices=_ROLES
    )
    turn_separator: str = _option(
        "",
        _TEXTS | _RATINGS,
        "Between the turns in a cell stands",
        "What separates turns, such as |||, or none.",
        "TEXT",
    )
    generate_ids: bool = _option(False, _TEXTS | _RATINGS, "Make ids from the texts")
    sample: int | None = _option(
        None, _TEXTS, "Take a random sample of", form="N", bounds=(1, 10**9)
    )
    balance: str = _option("", _TEXTS, "Balanced by the column", form="FIELD")
    seed: int = _option(0, _TEXTS, "With the seed", "The same seed draws the same sample.")


OPTIONS: dict[str, Option] = {one.name: one.metadata["option"] for one in fields(Options)}
UNSET = vars(Options())
# Each option's name as a parameter. A dict option is given once for each entry, so its name is made
# singular: `columns` becomes `--column`.
PARAMETERS = {name: name[:-1] if unset == {} else name for name, unset in UNSET.items()}
FLAGS = {name: f"--{parameter.replace('_', '-')}" for name, parameter in PARAMETERS.items()}


def options_of(what: str) -> dict[str, Option]:
    return {name: option for name, option in OPTIONS.items() if what in option.takers}


def options_from(arguments: Mapping[str, Any]) -> Options:
    """Make the options from a command's arguments or from a request's parameters."""
    given = {
        name: arguments[own] for name, own in PARAMETERS.items() if arguments.get(own) is not None
    }
    for name in [name for name in given if UNSET[name] == {}]:
        pairs = (pair.rpartition("=") for pair in given[name])
        given[name] = {subject: meaning.strip() for subject, _, meaning in pairs}
    return Options(**given)
