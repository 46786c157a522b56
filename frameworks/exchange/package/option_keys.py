"""Turning a category's stored numbers into its options' keys for a package, and back.

The numbers depend on the order in which a site added the options, so only the keys can travel.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, partial
from typing import Any

from frameworks import models as m
from frameworks.exchange.package.format import Part
from frameworks.models.question_types import SEPARATOR, QuestionType

ANSWERED = (m.Rating, m.Adjudication, m.JudgeReply)  # Their rows have a `dimension` and a `value`.

Studies = Mapping[str, m.Study]  # by the slug in the package


def number_of(answers: QuestionType, keys: str) -> float | None:
    return answers.value_of(keys.split(SEPARATOR))


def as_keys(part: Part, rows: Iterator[Any], studies: Studies) -> Iterator[Any]:
    return _converted(part, rows, studies, lambda answers, value: answers.in_files(value))


def as_numbers(part: Part, rows: Iterator[Any], studies: Studies) -> Iterator[Any]:
    # A category's number is whole, and an example stores it as an integer.
    return _converted(part, rows, studies, lambda answers, keys: int(number_of(answers, keys) or 0))


def _converted(
    part: Part, rows: Iterator[Any], studies: Studies, convert: Callable[[QuestionType, Any], Any]
) -> Iterator[Any]:
    if part.model not in (*ANSWERED, m.Codebook):
        return rows
    converters = {
        (slug, one.key): cache(partial(convert, one.answers))
        for slug, study in studies.items()
        for one in m.Dimension.objects.filter(framework=study.framework_id)
        if not one.answers.has_mean
    }

    def new(slug: str, key: str, value: Any) -> Any:
        own = converters.get((slug, key))
        return own(value) if own and value is not None else value

    def in_row(row: Any) -> Any:
        if part.model is not m.Codebook:
            return row._replace(value=new(row.study, row.dimension, row.value))
        own = [e | {"value": new(row.study, e["dimension"], e["value"])} for e in row.examples]
        return row._replace(examples=own)

    return map(in_row, rows) if converters else rows
