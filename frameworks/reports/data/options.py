"""The options that the reader of a report chooses, in a command, the API or a page's address.

Each is declared once, here. The commands, the API and the admin all read `OPTIONS`.
"""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, NamedTuple, Self

from frameworks.models import Rater
from frameworks.reports.labels import GOALS, MEASURES

AMONG, ORDERS = ("panel", "all"), ("highest", "lowest")  # the values of `among` and `order`


class Option(NamedTuple):
    """One option. It is a number if it has a `most`, and a switch if its default is False."""

    help: str
    default: Any = ""
    metavar: str | None = None
    choices: Collection[str] = ()
    most: int | None = None
    allows_zero: bool = True

    def parse(self, text: str) -> Any:
        """Return the value that this text gives the option, or raise a ValueError."""
        if self.most is not None:
            if 0 < float(text) <= self.most or (self.allows_zero and float(text) == 0):
                return abs(float(text))
        elif not self.choices or text in self.choices:
            return text == "true" if self.default is False else text
        raise ValueError(text)


def _option(help: str, default: Any = "", **more: Any) -> Any:
    return field(default=default, metadata={"option": Option(help, default, **more)})


@dataclass(eq=False, kw_only=True)
class PlainOptions:
    """The options whose values are used as the reader gave them, without a look-up in a study."""

    spacing: str = _option(
        "How kappa measures distance: in points of the scale (default), or by rank as published.",
        "scale",
        choices=("scale", "rank"),
    )
    measure: str = _option(
        "The figure that `summary` and `gold` show. By default kappa.", "kappa", choices=MEASURES
    )
    highlight: str = _option(
        "A rater to pick out in `summary`, and in the chart `spread`.", metavar="NAME"
    )
    unit: str = _option(
        "The field whose values are independent. By default the participant, a shared context, "
        "or the conversation.",
        metavar="FIELD",
    )
    epsilon: float | None = _option(
        "The alt-test's allowance for a cheaper rater. By default 0.2, or 0.1 for a crowd.",
        None,
        most=1,
    )
    field: str = _option(
        "What `estimates` and `contrasts` compare by, by default the system; and `differences`, "
        "by default every field that forms groups."
    )
    outcome: str = _option(
        "A numeric field or answer that `estimates` and `contrasts` compare in place of the "
        "ratings; or `mean`, the mean over the dimensions.",
        metavar="FIELD",
    )
    shared_contexts: bool = _option(
        "Keep only the contexts that all groups have, in `estimates` and `contrasts`.", False
    )
    sample: str = _option(
        "The sample whose gold `estimates`, `contrasts` and `preferences` use. By default the one "
        "with most gold.",
        metavar="NAME",
    )
    among: str = _option("Whose ratings `disagreement` compares. By default all.", choices=AMONG)
    order: str = _option("The order of `disagreement`. By default highest first.", choices=ORDERS)
    goal: str = _option("The goal of `plan`. By default all three.", choices=GOALS)
    hourly_rate: float | None = _option(
        "What a rater's hour costs, for `plan`.", None, metavar="AMOUNT", most=10**9
    )
    difference: float | None = _option(
        "The difference between two groups that `plan` must detect.",
        None,
        metavar="POINTS",
        most=1000,
        allows_zero=False,
    )
    minutes: float | None = _option(
        "How long a conversation takes to rate, for `plan`. By default as in the pilot.",
        None,
        most=1000,
        allows_zero=False,
    )


OPTIONS: dict[str, Option] = {
    "gold": Option("A gold set other than the default.", metavar="NAME"),
    "dimension": Option(
        "Use only this dimension in `estimates`, `contrasts`, `preferences`, `disagreement` and "
        "`plan`.",
        metavar="KEY",
    ),
    **{one.name: one.metadata["option"] for one in fields(PlainOptions)},
}


@dataclass(eq=False, kw_only=True)
class Options(PlainOptions):
    """The part of an `Analysis` that the reader chose."""

    only: list[Rater] | None = None  # the raters who get rows; by default all
    are_named: bool = False  # whether the reader named the raters in `only`
    only_dimension: str = ""  # the option `dimension`

    def with_choices(self, choices: Mapping[str, Any], **more: Any) -> Self:
        """Return a copy with options set from `choices`. Keys that name no option are ignored."""
        given = {one.name: choices[one.name] for one in fields(PlainOptions) if one.name in choices}
        return replace(self, only_dimension=choices.get("dimension", ""), **given, **more)

    @property
    def options_key(self) -> Hashable:
        """The options that can change a table's rows, as a key to cache those rows under."""
        values = (getattr(self, one.name) for one in fields(Options) if one.name != "measure")
        return tuple(tuple(value) if isinstance(value, list) else value for value in values)
