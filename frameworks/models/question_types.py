"""The types of question: a scale, one option, any number of options, or a preference in a pair.

A rating of any type is stored as one number. The type's class says what that number means, and
turns it into text and back. Get a dimension's from `Dimension.answers`.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from statistics import fmean, median
from typing import TYPE_CHECKING, Any, NamedTuple

from django.utils.translation import gettext

if TYPE_CHECKING:
    from frameworks.models.framework import Dimension
    from frameworks.reliability.categories import Space

SEPARATOR = "|"  # between the keys of several options in a file
NO_OPTION = "none"  # the answer in which none of the options applies


class Option(NamedTuple):
    """Something that a rater can pick: a point of a scale, or a category."""

    key: str
    label: str
    guidance: str = ""


class QuestionType(ABC):
    has_mean = False  # whether the stored numbers are amounts, which can be averaged
    takes_several = False  # whether one answer can have several options
    how_agreed = ""  # a sentence for the methods text, if agreement on this type needs one
    control: str  # the rating page's control, which is a template in `rating/controls/`

    def __init__(self, dimension: "Dimension") -> None:
        self.dimension = dimension

    @property
    @abstractmethod
    def options(self) -> list[Option]:
        """What a rater can pick, in the order in which a page shows it."""

    @property
    @abstractmethod
    def takes(self) -> str:
        """The valid answers in words, for a message such as “depth takes a point from 1 to 3”."""

    @property
    @abstractmethod
    def schema(self) -> dict[str, Any]:
        """The JSON schema of an LLM judge's answer."""

    @property
    @abstractmethod
    def explained(self) -> list[str]:
        """The lines of an LLM judge's prompt that explain the scale or the options."""

    @property
    @abstractmethod
    def takes_in_json(self) -> str:
        """The valid answers in words, as an LLM judge must write them."""

    @abstractmethod
    def to_json(self, value: float) -> Any:
        """Return a stored number as an LLM judge would write it."""

    @abstractmethod
    def from_json(self, answer: Any) -> float | None:
        """Return the number to store for an LLM judge's answer, or None for an invalid answer."""

    @abstractmethod
    def of_repeats(self, values: Sequence[float]) -> float:
        """Combine an LLM judge's repeated answers, which are in the order of asking.

        The earliest answer breaks a tie between categories. Every repeat has the same prompt, so
        this is a fair draw that does not depend on an option's name or place.
        """

    @property
    @abstractmethod
    def spaces(self) -> dict[str, "Space"]:
        """What the statistics need to know of the answers.

        The key "" is the question as a whole. An option's key is that option against the rest.
        """

    @property
    def space(self) -> "Space":
        return self.spaces[""]

    @abstractmethod
    def value_of(self, keys: Sequence[str]) -> float | None:
        """Return the number to store for the picked options, or None for an invalid answer."""

    @abstractmethod
    def keys_of(self, value: float) -> list[str]:
        """Return the keys of the options that a stored number stands for."""

    @abstractmethod
    def holds(self, value: float) -> bool:
        """Tell whether this number can be a stored rating."""

    @abstractmethod
    def distance(self, a: float, b: float) -> float:
        """Return how far apart two answers are, from 0 (the same) to 1."""

    @property
    @abstractmethod
    def summary(self) -> str:
        """The question's type for the methods text, such as “one of 4 options”."""

    @abstractmethod
    def pooled(self, values: Sequence[float]) -> float | None:
        """Return the one answer that several answers to an item give, or None for a tie."""

    @property
    def signature(self) -> str:
        """A text that changes whenever the key of an option would come to mean something else."""
        return self.dimension.type

    @property
    def absence(self) -> str | None:
        """The key of the answer that says that nothing is there, and so needs no quote."""
        return None

    def in_files(self, value: float) -> float | str:
        return SEPARATOR.join(self.keys_of(value))

    def in_words(self, value: float) -> str:
        """Return the answer as a page or a sentence shows it."""
        labels = {option.key: option.label for option in self.options}
        words = [labels.get(key, key) for key in self.keys_of(value)]
        return ("; " if any("," in one for one in words) else ", ").join(words)


class Scale(QuestionType):
    """A point on a scale. An imported rating or a pool's mean may lie between two points."""

    has_mean = True
    control = "scale"

    @property
    def signature(self) -> str:
        return "{}:{}".format(*self.dimension.scale)

    @property
    def absence(self) -> str:
        return str(self.dimension.scale.low)

    @cached_property
    def options(self) -> list[Option]:
        return [Option(str(point), label) for point, label in self.dimension.points]

    @property
    def takes(self) -> str:
        return "a point from {} to {}".format(*self.dimension.scale)

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "integer", "enum": [point for point, _ in self.dimension.points]}

    @property
    def explained(self) -> list[str]:
        dimension, (low, high) = self.dimension, self.dimension.scale
        labels = "; ".join(f"{point}: {label}" for point, label in dimension.points if label)
        cases = (low, dimension.example_low), (high, dimension.example_high)
        return [
            *(f"A case of {point}: {case}" for point, case in cases if case),
            f"The scale runs from {low} to {high}{f' ({labels})' if labels else ''}.",
        ]

    @property
    def takes_in_json(self) -> str:
        return "a whole number from {} to {}".format(*self.dimension.scale)

    def to_json(self, value: float) -> float | str:
        return int(value) if value % 1 == 0 else round(value, 2)

    def from_json(self, answer: Any) -> float | None:
        points = (point for point, _ in self.dimension.points if answer in (point, str(point)))
        return None if isinstance(answer, bool) else next(points, None)

    def of_repeats(self, values: Sequence[float]) -> float:
        return median(values)

    def value_of(self, keys: Sequence[str]) -> float | None:
        is_valid = len(keys) == 1 and any(option.key == keys[0] for option in self.options)
        return float(keys[0]) if is_valid else None

    def keys_of(self, value: float) -> list[str]:
        return [f"{value:g}"]

    @property
    def spaces(self) -> dict[str, "Space"]:
        return {"": self.dimension.scale}

    def holds(self, value: float) -> bool:
        low, high = self.dimension.scale
        return low <= value <= high

    def distance(self, a: float, b: float) -> float:
        low, high = self.dimension.scale
        return abs(a - b) / (high - low)

    @property
    def summary(self) -> str:
        return "a scale of {} to {}".format(*self.dimension.scale)

    def pooled(self, values: Sequence[float]) -> float:
        return fmean(values)

    def in_files(self, value: float) -> float | str:
        return value

    def in_words(self, value: float) -> str:
        return f"{round(value, 2):g}"


class Preference(Scale):
    """How a pair's `first` conversation compares with its `second`, as a scale of three points.

    Half the stored number is the first one's score: 1 for a win, ½ for a tie and 0 for a loss. The
    mean of a panel, or of an LLM judge's two orders, can lie between two points.
    """

    WORSE, TIE, BETTER = 0, 1, 2
    _KEYS = ("worse", "tie", "better")

    control = "preference"

    @property
    def spaces(self) -> dict[str, "Space"]:
        from frameworks.reliability.pseudo_units import Preferences  # This loads NumPy.

        return {"": Preferences()}

    @classmethod
    def turned(cls, values: Any) -> Any:
        """Return the same answer with the pair in the other order. It also takes a NumPy array."""
        return cls.BETTER - values

    @classmethod
    def nearest(cls, values: Any) -> Any:
        """Round to a point, and a half to a tie, so that neither of the two is favoured."""
        return cls.TIE + (values > 1.5) * 1.0 - (values < 0.5) * 1.0

    @property
    def signature(self) -> str:
        return self.dimension.type

    @cached_property
    def options(self) -> list[Option]:
        tie = [Option("tie", "Tie")] if self.dimension.allows_ties else []
        return [Option("better", "Better"), *tie, Option("worse", "Worse")]

    @property
    def takes(self) -> str:
        return f"one of {', '.join(option.key for option in self.options)}"

    @property
    def summary(self) -> str:
        return f"which of two is better, {'with' if self.dimension.allows_ties else 'without'} ties"

    @property
    def _in_json(self) -> dict[str, float]:
        """The number for each answer of an LLM judge. It says how A compares with B."""
        tie = {"tie": self.TIE} if self.dimension.allows_ties else {}
        return {"A": self.BETTER, "B": self.WORSE, **tie}

    @property
    def schema(self) -> dict[str, Any]:
        return {"type": "string", "enum": list(self._in_json)}

    @property
    def explained(self) -> list[str]:
        return ["Which of the two is shown first says nothing about which is better."]

    @property
    def takes_in_json(self) -> str:
        tie = ', or "tie" if neither is' if self.dimension.allows_ties else ", even if it is close"
        return f'"A" or "B", whichever is better on this question{tie}'

    def to_json(self, value: float) -> str:
        return ("B", "tie", "A")[int(self.nearest(value))]

    def from_json(self, answer: Any) -> float | None:
        said = str(answer).strip().casefold()
        return next((n for name, n in self._in_json.items() if name.casefold() == said), None)

    def value_of(self, keys: Sequence[str]) -> float | None:
        is_valid = len(keys) == 1 and any(option.key == keys[0] for option in self.options)
        return float(self._KEYS.index(keys[0])) if is_valid else None

    def keys_of(self, value: float) -> list[str]:
        return [self._KEYS[int(self.nearest(value))]]

    def in_files(self, value: float) -> str:
        return self.keys_of(value)[0]

    def in_words(self, value: float) -> str:
        return self.keys_of(value)[0]


class Categories(QuestionType):
    """What `Choice` and `Choices` share.

    An option's number is its place in `Dimension.option_keys`. That list only grows once there are
    answers, so reordering or rewording the options changes no stored rating.
    """

    @cached_property
    def options(self) -> list[Option]:
        translated = self.dimension.option_translations
        return [Option(**one | translated.get(one["key"], {})) for one in self.dimension.options]

    @cached_property
    def numbers(self) -> dict[str, int]:
        """Each option's number by its key, in the order of `options`."""
        places = {key: place for place, key in enumerate(self.dimension.option_keys)}
        return {option.key: places[option.key] for option in self.options}

    @cached_property
    def spaces(self) -> dict[str, "Space"]:
        from frameworks.reliability.categories import Options  # This loads NumPy.

        given = tuple(self.numbers.values()), self.takes_several
        each = {key: Options(*given, only=at) for at, key in enumerate(self.numbers)}
        return {"": Options(*given), **each}

    @property
    def explained(self) -> list[str]:
        lines = ["The options are:"]
        for key, label, guidance in self.options:
            name = f'"{key}"' if label.casefold() == key.casefold() else f'"{key}" ({label})'
            lines.append(f"- {name}: {guidance}" if guidance else f"- {name}")
        return lines

    @abstractmethod
    def includes(self, values: Any, key: str) -> Any:
        """Tell whether a stored number includes this option. It also takes a NumPy array."""

    def keys_of(self, value: float) -> list[str]:
        return [key for key in self.numbers if self.includes(value, key)]

    def holds(self, value: float) -> bool:
        return self.value_of(self.keys_of(value)) == value


class Choice(Categories):
    """One option, which is stored as its number."""

    control = "radios"

    @property
    def takes(self) -> str:
        return f"one of {', '.join(self.numbers)}"

    @property
    def schema(self) -> dict[str, Any]:
        # Sorted, so that reordering the options does not change what a judge is sent.
        return {"type": "string", "enum": sorted(self.numbers)}

    @property
    def takes_in_json(self) -> str:
        return "one option, written as it is between the quotation marks"

    def to_json(self, value: float) -> str:
        return self.keys_of(value)[0]

    def from_json(self, answer: Any) -> float | None:
        return self.value_of([str(answer)]) if type(answer) in (str, int) else None

    def of_repeats(self, values: Sequence[float]) -> float:
        return Counter(values).most_common(1)[0][0]  # Equal counts keep their first order.

    def value_of(self, keys: Sequence[str]) -> float | None:
        is_valid = len(keys) == 1 and keys[0] in self.numbers
        return float(self.numbers[keys[0]]) if is_valid else None

    def includes(self, values: Any, key: str) -> Any:
        return values == self.numbers[key]

    def distance(self, a: float, b: float) -> float:
        return float(a != b)

    @property
    def summary(self) -> str:
        return f"one of {len(self.options)} options"

    def pooled(self, values: Sequence[float]) -> float | None:
        """Return the option that was chosen most often, or None if several share that place."""
        (value, votes), *second = Counter(values).most_common(2)
        return None if second and second[0][1] == votes else value


class Choices(Categories):
    """Any number of options. The stored number has one bit for each, and is 0 for none."""

    takes_several = True
    control = "checkboxes"
    how_agreed = "Where several options could be chosen, agreement was the mean over the options."

    @property
    def absence(self) -> str:
        return NO_OPTION

    @property
    def takes(self) -> str:
        return f"any of {', '.join(self.numbers)}, joined by {SEPARATOR}, or {NO_OPTION}"

    @property
    def schema(self) -> dict[str, Any]:
        # No `uniqueItems`, which neither OpenAI's strict mode nor llama.cpp supports.
        return {"type": "array", "items": {"type": "string", "enum": sorted(self.numbers)}}

    @property
    def takes_in_json(self) -> str:
        return "a list of all the options that apply, which may be empty"

    def to_json(self, value: float) -> list[str]:
        return [key for key in self.numbers if self.includes(value, key)]

    def from_json(self, answer: Any) -> float | None:
        keys = answer if type(answer) is list else [answer]
        is_valid = all(type(key) in (str, int) for key in keys)
        return self.value_of(list(map(str, keys))) if is_valid else None

    def of_repeats(self, values: Sequence[float]) -> float:
        # Counting the first answer twice makes the number of votes odd, so no option is tied.
        return self.pooled(values if len(values) % 2 else [values[0], *values]) or 0.0

    def value_of(self, keys: Sequence[str]) -> float | None:
        picked = set() if list(keys) == [NO_OPTION] else set(keys)
        is_valid = picked <= self.numbers.keys()
        return float(sum(1 << self.numbers[key] for key in picked)) if is_valid else None

    def includes(self, values: Any, key: str) -> Any:
        return values // (1 << self.numbers[key]) % 2 == 1

    def keys_of(self, value: float) -> list[str]:
        return super().keys_of(value) or [NO_OPTION]

    def in_words(self, value: float) -> str:
        return super().in_words(value) if value else gettext("none")

    def distance(self, a: float, b: float) -> float:
        return (int(a) ^ int(b)).bit_count() / len(self.options)

    @property
    def summary(self) -> str:
        return f"any of {len(self.options)} options"

    def pooled(self, values: Sequence[float]) -> float | None:
        """Return the options that most of the answers include, or None if any option is tied.

        A stored answer cannot leave one option open, and counting a tie as “no” would make every
        option seem rarer than it is.
        """
        votes = {key: sum(self.includes(one, key) for one in values) for key in self.numbers}
        if len(values) / 2 in votes.values():
            return None
        return self.value_of([key for key, count in votes.items() if count > len(values) / 2])


TYPES: dict[str, type[QuestionType]] = {
    "scale": Scale,
    "choice": Choice,
    "choices": Choices,
    "preference": Preference,
}
