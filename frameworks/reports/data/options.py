"""The options that the reader of a report chooses, in a command, the API or a page's address."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any, Self

from frameworks.models import Rater

AMONG, ORDERS = ("panel", "all"), ("highest", "lowest")  # the values of `among` and `order`


@dataclass(eq=False, kw_only=True)
class Options:
    """The part of an `Analysis` that the reader chose."""

    spacing: str = "scale"  # how kappa measures distance: in points of the scale, or by "rank"
    # The field that identifies independent units, such as a participant id. See `units_of`.
    unit: str = ""
    only: list[Rater] | None = None  # the raters who get rows; by default all
    are_named: bool = False  # whether the reader named the raters in `only`
    only_dimension: str = ""  # for `estimates`, `contrasts`, `disagreement` and `plan`
    measure: str = "kappa"  # the figure that the heat map shows
    # The alt-test's allowance for a cheaper rater. The default depends on the panel's kind of
    # rater.
    epsilon: float | None = None

    # For comparing groups. Without a `field`, `estimates` and `contrasts` compare the systems, and
    # `differences` takes every field that forms groups.
    field: str = ""
    outcome: str = ""  # a numeric field or "mean", to compare in place of each dimension's ratings
    shared_contexts: bool = False  # whether to keep only the contexts that every group has
    sample: str = ""  # the name of the sample whose gold the estimates use

    # For `disagreement`, which by default ranks among all raters, the highest first.
    among: str = ""
    order: str = ""

    # For `plan`.
    goal: str = ""  # by default, all three goals
    hourly_rate: float | None = None
    difference: float | None = None  # the difference between two groups that a study must detect
    minutes: float | None = None  # the time that a rater takes for a conversation

    def with_choices(self, choices: Mapping[str, Any], **more: Any) -> Self:
        """Return a copy with options set from `choices`. Keys that name no option are ignored."""
        given = {one.name: choices[one.name] for one in fields(Options) if one.name in choices}
        return replace(self, only_dimension=choices.get("dimension", ""), **given, **more)

    @property
    def options_key(self) -> Hashable:
        """The options that can change a table's rows, as a key to cache those rows under."""
        values = (getattr(self, one.name) for one in fields(Options) if one.name != "measure")
        return tuple(tuple(value) if isinstance(value, list) else value for value in values)
