"""The `codebook` layout, which says what each dimension, option, rater and gold set means."""

from collections.abc import Iterator
from typing import Any

from frameworks.exchange.exports.pairs import named_in
from frameworks.exchange.exports.ratings import as_cell
from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.exchange.imports.ratings.conditions import condition_of
from frameworks.models import Codebook, Pool, Study, match_key
from frameworks.wording import counted, listed

_HEADER = (
    "study", "entry", "name", "label", "description",
    "scale_min", "scale_max", "point_labels", "higher_is_worse", "kind", "pooled",
    "asked_of", "allows_not_applicable",
)  # fmt: skip
_WORDING = ("guidance", "example_low", "example_high", "codebook_version", "turn", "gold")
_OF_CODING = ("type", "speaker", "only_if", "dimension")
_AS_IN_DIMENSION = (
    *("scale_min", "scale_max", "higher_is_worse", "asked_of", "allows_not_applicable"),
    *("guidance", "example_low", "example_high", "type", "speaker"),
)
_UPGRADED = "This is the wording when Attune was upgraded. Older ratings may have had another."


def codebook_layout(selection: Selection) -> Rows:
    dimensions = (d for study in selection.studies for d in study.framework.dimensions.all())
    is_plain = all(d.answers.has_mean and d.speaker == d.Speaker.SUPPORTER for d in dimensions)
    more: tuple[str, ...] = () if is_plain and not selection.has_pairs else _OF_CODING
    more += ("allows_ties", "versus") * selection.has_pairs
    header = *_HEADER, *selection.added_columns, *_WORDING, *more
    yield header
    for study in selection.studies:
        for entry in _entries(study, selection):
            yield study.slug, *map(entry.get, header[1:])


def _wording(study: Study, version: Codebook, selection: Selection) -> Iterator[dict[str, Any]]:
    framework = version.worded_framework(study.framework)
    source = framework.source and f"After {framework.source}."
    yield {
        "entry": "framework",
        "name": framework.key,
        "label": framework.name,
        "description": " ".join(filter(None, [source, framework.wording])),
        "guidance": framework.guidance,
    }
    if version.guidelines:
        yield {"entry": "guidelines", "guidance": selection.without_names(version.guidelines)}
    # An example can be of a pair that only an earlier round has.
    pairs = {
        match_key(key): pair
        for one in study.rounds
        for key, pair in named_in(one, with_systems=False).items()
    }
    for dimension in map(version.worded_dimension, study.framework.dimensions.all()):
        answers = dimension.answers
        has_points = answers.has_mean and not study.has_pairs
        points, options = (answers.options, []) if has_points else ([], answers.options)
        labels = (f"{point.label} ({point.key})" for point in points if point.label)
        yield {
            "entry": "dimension",
            "name": dimension.key,
            "label": dimension.label,
            "description": dimension.question,
            "point_labels": "; ".join(labels),
            **{name: getattr(dimension, name) for name in _AS_IN_DIMENSION},
            "only_if": condition_of(dimension),
            **({"allows_ties": dimension.allows_ties} if study.has_pairs else {}),
            **({} if has_points else {"scale_min": None, "scale_max": None}),
        }
        for option in options:
            yield {
                "entry": "option",
                "name": option.key,
                "label": option.label,
                "guidance": option.guidance,
                "dimension": dimension.key,
            }
        for example in dimension.examples:
            pair = pairs.get(example["conversation"])
            yield {
                "entry": "example",
                "name": pair.conversation_id if pair else example["conversation"],
                "versus": pair and pair.versus,
                "label": dimension.key,
                "description": selection.without_names(example["reason"]),
                "turn": example["turn"] or None,
                "gold": as_cell(answers, float(example["value"])),
            }


def _entries(study: Study, selection: Selection) -> Iterator[dict[str, Any]]:
    has_options = not all(one.answers.has_mean for one in study.framework.dimensions.all())
    of_options = ". For categories, their commonest answer, unless they tie" * has_options
    for version in study.codebooks.reverse():
        earlier = "" if version.number == study.codebook_number else "earlier "
        for entry in _wording(study, version, selection):
            yield entry | {"entry": earlier + entry["entry"], "codebook_version": version.number}
        if version.is_from_upgrade:
            yield {"entry": "note", "description": _UPGRADED, "codebook_version": version.number}
    for rater in selection.raters(study):
        yield {
            "entry": "rater",
            "name": selection.name_of(rater),
            "description": _mean_of(rater.pool, selection) + of_options
            if rater.is_live_pool
            else None,
            "kind": rater.kind,
            "pooled": rater.pooled,
            "counted": rater.is_counted,
        }
    for gold in study.gold_sets.all():
        members = [selection.name_of(member) for member in gold.members.counted()]
        rule = f"The {gold.rule} of {', '.join(members) or 'nobody who is counted'}"
        rule += f", where at least {gold.members_needed(len(members)) or 1} rated"
        if adjudicated := gold.adjudications.current().count():
            rule += f", with {counted(adjudicated, 'value')} set by adjudication"
        yield {
            "entry": "gold set",
            "name": selection.label(gold.name),
            "label": "default" if gold.is_default else None,
            "description": rule + of_options,
        }
    for part in selection.left_out(study):
        yield {"entry": "left out", "description": part}


def _mean_of(pool: Pool, selection: Selection) -> str:
    return f"The mean of {listed(map(selection.name_of, pool.sources()), 100) or 'nobody yet'}"
