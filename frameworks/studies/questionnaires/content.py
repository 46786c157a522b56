"""A stored questionnaire's items and scores: validating answers, scoring and writing them."""

import math
from dataclasses import dataclass, field
from typing import Any

from django.utils.translation import get_language

from frameworks.studies.questionnaires.format import RANK_SEPARATOR
from frameworks.studies.toml_files import Fields

# The answer to a ranking is its options in order, the highest first.
Answer = str | float | list[str]
Answers = dict[str, Answer]

LONGEST_TEXT = 10_000


@dataclass(frozen=True)
class Item:
    key: str
    type: str
    question: str
    optional: bool = False
    options: list[str] = field(default_factory=list)
    scale: Fields = field(default_factory=dict)
    min: int | None = None
    max: int | None = None
    translations: Fields = field(default_factory=dict)

    @property
    def translated(self) -> Fields:
        """The item's `question`, `options` and `labels`, in the page's language if possible."""
        own = {"question": self.question, "options": self.options}
        labels = {"labels": self.scale.get("labels", {})}
        return own | labels | self.translations.get(get_language(), {})

    @property
    def points(self) -> range:
        return range(self.scale["min"], self.scale["max"] + 1)

    @property
    def labelled_points(self) -> list[tuple[int, str]]:
        return sorted((int(point), label) for point, label in self.translated["labels"].items())

    @property
    def takes(self) -> str:
        """A description of the answers that the item accepts, for use in a refusal."""
        if self.type == "scale":
            return "a whole number from {min} to {max}".format(**self.scale)
        if self.type == "number":
            ends = (("from", self.min), ("up to", self.max))
            return " ".join(["a number", *(f"{w} {end}" for w, end in ends if end is not None)])
        if self.type == "text":
            return f"a text of up to {LONGEST_TEXT:,} characters"
        what = "one of" if self.type == "choice" else "in some order, all of"
        return f"{what} {written(self.options)}"

    def fits(self, answer: Any) -> bool:
        if self.type == "text":
            return isinstance(answer, str) and len(answer) <= LONGEST_TEXT
        if self.type == "choice":
            return answer in self.options
        if self.type == "ranking":
            return isinstance(answer, list) and sorted(answer) == sorted(self.options)
        if self.type == "scale":
            return answer in self.points
        low = -math.inf if self.min is None else self.min
        high = math.inf if self.max is None else self.max
        return isinstance(answer, int | float) and math.isfinite(answer) and low <= answer <= high


class Content:
    """A questionnaire's stored document, read into its items and scores."""

    def __init__(self, document: Fields) -> None:
        self._document = document
        self.items = {one["key"]: Item(**one) for one in document["items"]}
        self.scores = {one["key"]: one for one in document.get("scores", ())}
        in_scores = {key for score in self.scores.values() for key in score["items"]}
        # Free-text answers cannot be used to compare groups. Items that are part of a score are
        # compared through that score, and not one by one.
        self.compared_items = [
            item
            for item in self.items.values()
            if item.type != "text" and item.key not in in_scores
        ]

    @property
    def translated(self) -> Fields:
        """The document, with its `title` and `introduction` in the page's language if possible."""
        return self._document | self._document.get("translations", {}).get(get_language(), {})

    @property
    def field_keys(self) -> list[str]:
        return [*(item.key for item in self.compared_items), *self.scores]

    def scored(self, answers: Fields) -> dict[str, float]:
        """Calculate each score whose items are all answered."""
        found = {}
        for key, score in self.scores.items():
            if all(name in answers for name in score["items"]):
                total = sum(answers[name] for name in score["items"])
                for name in set(score.get("reversed", ())):
                    scale = self.items[name].scale
                    total += scale["min"] + scale["max"] - 2 * answers[name]
                found[key] = total / len(score["items"]) if score["rule"] == "mean" else total
        return found

    def fields(self, answers: Fields) -> dict[str, str]:
        """Turn answers into named text values ("fields"), by which reports can group conversations.

        A ranking gives one field for each option, whose value is that option's rank.
        """
        found: dict[str, str] = {}
        for item in (one for one in self.compared_items if one.key in answers):
            if item.type == "ranking":
                ranked = enumerate(answers[item.key], 1)
                found |= {f"{item.key}.{option}": str(rank) for rank, option in ranked}
            else:
                found[item.key] = written(answers[item.key])
        return found | {key: written(score) for key, score in self.scored(answers).items()}


def written(answer: Answer) -> str:
    """Format an answer as text, for exports and for grouping conversations in reports."""
    if isinstance(answer, list):
        return f" {RANK_SEPARATOR} ".join(answer)
    return answer if isinstance(answer, str) else f"{answer:.15g}"
