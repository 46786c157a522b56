"""Refusing a package whose rows are each well formed, but cannot be true together.

Reports trust what is stored, so these are the rules that Attune's own forms and imports enforce.
A name that refers to nothing is skipped here, since storing refuses it.
"""

from collections.abc import Iterator

from frameworks.exchange.package.option_keys import number_of
from frameworks.exchange.package.reading import Package
from frameworks.metrics.kinds import OF_REFERENCE, PERPLEXITY
from frameworks.models import Dimension
from frameworks.refusal import Refusal
from frameworks.studies.questionnaires import format as questionnaires
from frameworks.studies.questionnaires.content import Content
from frameworks.wording import quoted

Problems = Iterator[tuple[str, str]]  # a part's name, and what is wrong in it

# How many numbers a measurement's `terms` has. Distinct-n has any number, and the rest have none.
_TERMS = {"bleu": 10, "chrf": 18, PERPLEXITY: 2, OF_REFERENCE: 2}


def check(package: Package) -> None:
    for find in (_in_pairs, _in_values, _in_measurements, _in_answers, _in_pools):
        for name, problem in find(package):
            raise Refusal(f"data/{name}.csv has {problem}.")


def _in_pairs(package: Package) -> Problems:
    rows = package.rows
    compare = {
        study.study
        for study in rows["studies"]
        if any(one["type"] == "preference" for one in package.frameworks[study.framework][1])
    }
    pairs = {row[:2]: row for row in rows["conversations"] if row.first or row.second}
    seen = set()
    for (study, key), row in pairs.items():
        two = frozenset((study, one) for one in (row.first, row.second) if one)
        if study not in compare or len(two) < 2 or two in seen or not two.isdisjoint(pairs):
            yield "conversations", f"{quoted(key)}, which cannot be a pair of this study"
        seen.add(two)
    for row in rows["submissions"] if compare else ():
        if row.study in compare and (row.study, row.conversation_id) not in pairs:
            yield "submissions", f"work on {quoted(row.conversation_id)}, which is not a pair"


def _in_values(package: Package) -> Problems:
    rows = package.rows
    dimensions = {
        (study.study, one["key"]): Dimension(**one, option_keys=[o["key"] for o in one["options"]])
        for study in rows["studies"]
        for one in package.frameworks[study.framework][1]
    }
    lengths = {row[:2]: len(row.turns) for row in rows["conversations"]}
    answered = [row for row in rows["judge_replies"] if row.value is not None]
    for name, own in (
        ("ratings", rows["ratings"]),
        ("adjudications", rows["adjudications"]),
        ("judge_replies", answered),
    ):
        given = {
            (r.study, r.dimension, r.value, r.turn, lengths.get((r.study, r.conversation_id)))
            for r in own
        }
        for study, key, value, turn, length in given:
            if not (one := dimensions.get((study, key))):
                continue
            if (value is not None or name == "adjudications") and (fault := _fault(value, one)):
                yield name, fault
            # A conversation whose text was never imported has no known length.
            if not (one.is_of_turns if turn else one.is_of_whole) or turn > (length or turn):
                yield name, f"an answer to {key} at turn {turn}, where that is not asked"
    for row in rows["codebooks"]:
        for example in row.examples:
            one, value = dimensions.get((row.study, example["dimension"])), example["value"]
            if one and (isinstance(value, str) or one.options) and (fault := _fault(value, one)):
                yield "codebooks", fault


def _fault(value: float | str | None, dimension: Dimension) -> str:
    """Say why a value is no answer to this question, or return "" if it is one."""
    answers, key = dimension.answers, dimension.key
    if answers.has_mean and isinstance(value, int | float):
        low, high = dimension.scale
        return (
            "" if answers.holds(value) else f"{value:g} for {key}, whose scale is {low} to {high}"
        )
    if not answers.has_mean and isinstance(value, str) and number_of(answers, value) is not None:
        return ""
    return f"{quoted(str(value or ''))} for {key}, which takes {answers.takes}"


def _in_measurements(package: Package) -> Problems:
    kinds = {row[:2]: row.kind for row in package.rows["metrics"]}
    for row in package.rows["measurements"]:
        kind = kinds.get(row[:2], "")
        if row.value is None or kind.startswith("distinct_"):
            continue
        are_counts = all(not isinstance(term, str) and term >= 0 for term in row.terms)
        if not are_counts or len(row.terms) != _TERMS.get(kind, 0):
            yield "measurements", f"terms that {quoted(row.metric)} cannot have"


def _in_answers(package: Package) -> Problems:
    asked = {
        row[:2]: Content(questionnaires.parse(row.document)).items
        for row in package.rows["questionnaires"]
    }
    for row in package.rows["answers"]:
        for key, answer in row.answers.items():
            if not ((item := asked.get(row[:2], {}).get(key)) and item.fits(answer)):
                yield "answers", f"an answer to {quoted(key)} that its questionnaire cannot take"


def _in_pools(package: Package) -> Problems:
    means = {row[:2] for row in package.rows["raters"] if row.pooled}
    for row in package.rows["pools"]:
        if row[:2] not in means:
            yield "pools", f"{quoted(row.rater)}, who is not a mean"
    for row in package.rows["pool_members"]:
        if (row.study, row.rater) in means:
            yield "pool_members", f"the mean {quoted(row.rater)}, which no pool can hold"
