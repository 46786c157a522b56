"""Builds `groups` and `framework`: agreement within the panel and within each kind of rater."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product

from frameworks.models import Kind, Rater
from frameworks.reliability.group_agreement import agreement_within, alpha_across
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel, by_level
from frameworks.reports.data.units import units_of
from frameworks.reports.table import Row, table, with_interval
from frameworks.wording import listed

_OF_SCALES = "alpha_interval alpha_ordinal icc_2_1 icc_2_k gwet_ac2"
_OF_CATEGORIES = "alpha_nominal fleiss_kappa gwet_ac1"
_MEASURES = f"{_OF_SCALES} {_OF_CATEGORIES}"
_NO_GROUP = "This needs two raters of one kind, or a gold set of two."


@table(
    title="Agreement within each group",
    reading="Each figure is 1 for perfect agreement. Krippendorff's alpha allows missing ratings. "
    "ICC(2,1) is the absolute agreement of a single rater, and ICC(2,k) that of the group's mean. "
    "When nearly all answers are the same, alpha and ICC are low but AC2 stays high.",
    columns=f"dimension option group n {_MEASURES} note exact raters",
    intervals=_MEASURES,
    only_in_files="raters",
    last_in_files=f"option {_OF_CATEGORIES}",
    on_categories="Categories have nominal alpha, Fleiss's kappa and AC1. AC1 stays high when one "
    "option is far the commonest. A row with an "
    "option is that option against the rest.",
    empty=_NO_GROUP,
)
def groups(analysis: Analysis) -> Iterator[Row]:
    return _group_rows(analysis.with_options, analysis)


def groups_on(analysis: Analysis, dimensions: Sequence[AtLevel]) -> list[Row]:
    """Return the rows of `groups` for these dimensions or options, without calculating others."""
    names = tuple(one.name for one in dimensions)
    return groups.part(analysis, names, partial(_group_rows, dimensions))


def _group_rows(dimensions: Sequence[AtLevel], analysis: Analysis) -> Iterator[Row]:
    for dimension, (name, raters) in product(dimensions, groups_of(analysis)):
        answers = tuple(analysis.stored(rater, dimension) for rater in raters)
        given = answers, analysis.space_as_offered(dimension), units_of(analysis)
        found = analysis.snapshot.remember(("group", *given), partial(agreement_within, *given))
        row = {"dimension": dimension, "group": name, "raters": _names(raters)}
        for measure in _MEASURES.split():
            row |= with_interval(measure, getattr(found, measure))
        notes = [*found.notes, *_overlap_notes(analysis, raters)]
        yield row | {"n": found.n, "exact": found.exact, "note": notes}


@table(
    title="Alpha over the whole framework",
    reading="Mean alpha is the average of the dimensions' alphas. Pooled alpha treats "
    "all dimensions as one set of ratings. It tends to be higher, because it also rewards telling "
    "the dimensions apart.",
    columns="group n alpha_mean alpha_pooled note raters",
    intervals="alpha_mean alpha_pooled",
    empty=_NO_GROUP,
    is_by_level=True,
    on_categories="A category enters the mean with its nominal alpha.",
)
def framework(analysis: Analysis) -> Iterator[Row]:
    for level, (name, raters) in product(by_level(analysis.dimensions), groups_of(analysis)):
        answers = [([analysis.stored(rater, d) for rater in raters], d.space) for d in level]
        n, mean, pooled = alpha_across(answers, units_of(analysis))
        row = {"group": name, "n": n, "raters": _names(raters), "level": level[0].asked_of}
        row |= with_interval("alpha_mean", mean)
        notes = []
        if mean.value is None:
            notes.append("Undefined: too little overlap, or every answer is the same")
        elif not all(dimension.has_mean for dimension in level):
            notes.append("Not pooled: that is for scales")
        elif len({dimension.scale for dimension in level}) == 1:
            row |= with_interval("alpha_pooled", pooled)
        else:
            notes.append("Not pooled: the dimensions have different scales")
        yield row | {"note": notes + _overlap_notes(analysis, raters)}


def groups_of(analysis: Analysis) -> list[tuple[str, list[Rater]]]:
    """List the groups of two or more raters, by name: the panel, and each kind of rater."""
    single = analysis.single_raters
    kinds = {kind: [rater for rater in single if rater.kind == kind] for kind in Kind.values}
    # An unsaved study comes from a ratings file (`attune score`), which does not give the raters'
    # kinds. So all its raters form one group.
    others = kinds if analysis.study.pk else {"all": single}
    found = {"panel": analysis.members} | others
    return [(name, raters) for name, raters in found.items() if len(raters) > 1]


def _overlap_notes(analysis: Analysis, raters: list[Rater]) -> list[str]:
    """Warn if the group has both a pooled rater (a mean of raters) and a rater in that mean."""
    pairs = product([rater for rater in raters if rater.pooled], raters)
    return sorted({note for a, b in pairs if a != b for note in analysis.notes_between(a, b)})


def _names(raters: list[Rater]) -> str:
    return listed(rater.name for rater in raters) if len(raters) <= 8 else f"{len(raters):,} raters"
