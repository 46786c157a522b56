"""Builds the tables that answer each question on the Details page. `topics` lists the questions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from urllib.parse import urlencode

from django.http import HttpRequest
from django.urls import reverse

from frameworks.admin.reports.gold_choice import lasting_choices
from frameworks.admin.reports.page import Context, section
from frameworks.admin.reports.tags import shade
from frameworks.models import GOLD, Kind, Rater
from frameworks.reliability.intervals import MIN_UNITS
from frameworks.reliability.verdict import AT_LEVEL, BELOW, ENOUGH_CONVERSATIONS
from frameworks.reports.agreement.group_agreement import groups_of, groups_on
from frameworks.reports.agreement.heatmap import levels_of
from frameworks.reports.agreement.pairs import gold_on, pairs_on
from frameworks.reports.data.analysis import Analysis, name_of
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.labels import VERDICTS, column_label
from frameworks.reports.output import charts
from frameworks.reports.output.shapes import Shape
from frameworks.reports.table import Row
from frameworks.reports.tables import TABLES
from frameworks.wording import listed

_KINDS = {"panel": "The panel", GOLD: "Gold"} | {kind.value: str(kind.label) for kind in Kind}
_KINDS |= {f"pooled {kind.value}": f"{kind.label}, pooled" for kind in Kind}
_PAIR_FIGURES = {
    "kappa": "Kappa",
    "spearman": "Spearman: the same order",
    "exact": "The same answer",
    "within_one": "At most 1 apart",
    "bias": "How much higher the row’s rater rates",
    "f1_weighted": "F1, with the column as the truth",
}
_FOR_ANY_TYPE = ("kappa", "exact", "f1_weighted")  # The other figures of a pair are for scales.
_FEW_RATERS = 10
_MOST_PAIRS = 10  # with a column each in the table of options
_CATEGORY_FIGURES = "alpha_nominal fleiss_kappa gwet_ac1 exact"
_GROUP_FIGURES = ("alpha_interval", "alpha_ordinal", "icc_2_1", "icc_2_k", "gwet_ac2", "exact")


@dataclass
class Reader:
    """What the reader chose within one open question, and the selects that offer each choice."""

    request: HttpRequest
    analysis: Analysis
    topic: str
    selects: list[Context] = field(default_factory=list)

    def choose(self, name: str, label: str, options: Mapping[str, str]) -> str:
        """Offer these options, by value, and return the chosen one. The default is the first."""
        name = name if name == "highlight" else f"{self.topic}-{name}"  # Summary shares that one.
        chosen = self.request.GET.get(name, "")
        chosen = chosen if chosen in options else next(iter(options))
        if len(options) > 1:
            select = {"name": name, "label": label, "options": list(options.items())}
            self.selects.append(select | {"chosen": chosen})
        return chosen

    def choose_dimension(self, dimensions: list[AtLevel]) -> AtLevel:
        """Offer these dimensions in the order that Summary has them, and return the chosen one."""
        ordered = (one for level in levels_of(self.analysis) for one in level if one in dimensions)
        name = self.choose("dimension", "Dimension", {one.name: one.title for one in ordered})
        return next(one for one in dimensions if one.name == name)

    def cell_link(self, row: Row) -> str:
        """Return the address of the page with the conversations behind a pair's figure."""
        query = {"a": row["rater_a"], "b": row["rater_b"]}
        query |= {"dimension": row["dimension"], "level": row["level"]}
        path = reverse("admin:cell", args=[self.analysis.study.slug])
        return f"{path}?{urlencode(lasting_choices(self.request) | query)}"


def _heat(figure: str, row: Row) -> str:
    is_early = row[figure] is None or "Too early to tell" in row["note"]
    return "early" if is_early else "plain" if figure == "bias" else shade(row[figure])


def _is_whole(row: Row) -> bool:
    """Tell whether a row has ratings, and is about a whole dimension and not one option."""
    return bool(row["n"]) and not row["option"]


def _heat_map(rows: str, across: str, figure: str) -> Shape:
    return Shape(rows, across=across, figure=figure, tone=partial(_heat, figure))


SHAPES = {
    "dimension_verdicts": Shape(
        "rater",
        across="dimension",
        figure="gap",
        where=lambda row: row["n"],
        tone=lambda row: {AT_LEVEL: "good", BELOW: "bad"}.get(row["verdict"], "plain"),
        words=lambda row: VERDICTS[row["verdict"]],
    ),
    "alt_test": Shape(
        "rater",
        across="dimension",
        figure="winning_rate",
        where=lambda row: row["winning_rate"] is not None,
        tone=lambda row: {True: "good", False: "bad", None: "plain"}[row["passed"]],
        words=lambda row: {True: "Passes", False: "Fails", None: "Cannot tell"}[row["passed"]],
    ),
    "profiles": replace(_heat_map("rater", "dimension", "bias"), where=_is_whole),
    "over_time": Shape("block", "first last n kappa_mean median_seconds"),
    "spread": Shape("pair_kind", "pairs kappa_median kappa_min kappa_max", says_n=False),
    "ranking": Shape("dimension", "kappa_median kappa_min kappa_max n"),
    "distributions": Shape(
        "dimension kind", "mean reversed n", "score", "share", where=_is_whole, names=_KINDS
    ),
    "set_aside": Shape("rater", "n gap verdict dimensions_below variants"),
    "judges": Shape(
        "rater", "model temperature repeats n failures first_position flips tokens_in tokens_out"
    ),
}


def show_plain(
    name: str, *, has_chart: bool = False
) -> Callable[[Analysis, Reader], list[Context]]:
    return lambda analysis, reader: [section(analysis, name, SHAPES[name], has_chart=has_chart)]


def show_judges(name: str) -> Callable[[Analysis, Reader], list[Context]]:
    """Show every judge in the table, even one that has rated too little for the other tables."""
    return lambda analysis, reader: [section(replace(analysis, only=None), name, SHAPES[name])]


def show_repeats(analysis: Analysis, reader: Reader) -> list[Context]:
    """Show each judge's alpha among its repeats: interval on a scale, and otherwise nominal."""
    every = replace(analysis, only=None)
    rows = []
    for row in TABLES["repeats"].all_rows(every):
        form = "alpha_interval" if row["alpha_nominal"] is None else "alpha_nominal"
        rows.append(row | {f"alpha{end}": row[f"{form}{end}"] for end in ("", "_low", "_high")})
    return [section(every, "repeats", _heat_map("rater", "dimension", "alpha"), rows=rows)]


def _with_chart_files(found: Context, analysis: Analysis) -> Context:
    """Offer the table's chart for download, although the page shows only the table."""
    return found | {"has_chart_files": charts.version(found["table"].name, [analysis]) != "empty"}


def fewest_conversations(analysis: Analysis) -> int:
    """Return how few conversations can be enough for a kappa, which is fewer if turns are rated."""
    is_by_turn = any(dimension.is_of_turns for dimension in analysis.dimensions)
    return MIN_UNITS if is_by_turn else ENOUGH_CONVERSATIONS


def paired_raters(analysis: Analysis) -> list[Rater]:
    """List the raters for the matrix of pairs: those who share conversations with another.

    Among many raters, they must share enough for a kappa. A crowd's matrix would be nearly empty.
    """
    shown = analysis.chosen(analysis.active_raters)
    least = 1 if len(shown) <= _FEW_RATERS else fewest_conversations(analysis)
    paired = {rater for pair in analysis.overlapping(shown, least) for rater in pair}
    return [rater for rater in shown if rater in paired]


def show_pairs(analysis: Analysis, reader: Reader) -> list[Context]:
    raters = paired_raters(analysis)
    analysis = replace(analysis, only=raters)
    if len(raters) == 2:
        of_scales = "" if analysis.study.has_pairs else "within_one bias"
        shape = Shape(
            "dimension",
            f"kappa spearman exact {of_scales} n",
            where=lambda row: _is_whole(row) and row["rater_a"] != GOLD,
            labels=_PAIR_FIGURES | {"bias": f"How much higher {raters[1].name} rates"},
            without_notes=("No test",),
        )
        found = section(analysis, "pairs", shape)
        if analysis.scales and analysis.categories:
            found["display"].legend += " The figures that are left empty are for scales."
        return [_with_exact_explained(found, analysis.rated_dimensions)]
    dimension = reader.choose_dimension(analysis.rated_dimensions)
    offered: Iterable[str] = _PAIR_FIGURES if dimension.has_mean else _FOR_ANY_TYPE
    if dimension.is_preference:
        offered = (*_FOR_ANY_TYPE, "spearman")
    figure = reader.choose("figure", "Figure", {name: _PAIR_FIGURES[name] for name in offered})
    shape = replace(
        _heat_map("rater_b", "rater_a", figure),
        where=lambda row: row["n"],
        labels={"rater_b": "Rater"},
        link=reader.cell_link,
        without_notes=("No test",) if figure.startswith("f1") else ("No test", "F1 rounded"),
    )
    found = section(analysis, "pairs", shape, rows=pairs_on(analysis, [dimension]))
    return [_with_exact_explained(found, [dimension] if figure == "exact" else [])]


def _with_exact_explained(found: Context, dimensions: list[AtLevel]) -> Context:
    """Say below the table what “the same answer” is, if an answer can have several options."""
    if labels := dict.fromkeys(one.label for one in dimensions if one.takes_several):
        found["display"].legend += (
            f" On {listed(labels)}, “the same answer” is how often raters agree on whether an "
            "option applies, and not on the whole set of options."
        )
    return found


def show_dimension_verdicts(analysis: Analysis, reader: Reader) -> list[Context]:
    found = section(analysis, "dimension_verdicts", SHAPES["dimension_verdicts"])
    return [_with_chart_files(found, analysis)]


def show_spread(analysis: Analysis, reader: Reader) -> list[Context]:
    names = [rater.name for rater in analysis.chosen(analysis.regular_raters)]
    name = reader.choose(
        "highlight", "Pick out", {"": "Nobody"} | dict(zip(names, names, strict=True))
    )
    found = section(replace(analysis, highlight=name), "spread", SHAPES["spread"], has_chart=True)
    return [found | {"options": {"highlight": name}}]


def _group_names(analysis: Analysis) -> list[str]:
    """Name the groups to show. The panel comes once, if it is also all the raters of one kind."""
    members = set(analysis.members)
    return [name for name, own in groups_of(analysis) if name == "panel" or set(own) != members]


def show_groups(analysis: Analysis, reader: Reader) -> list[Context]:
    names, scales = _group_names(analysis), {dimension.key for dimension in analysis.scales}

    def is_shown(row: Row, of_scales: bool) -> bool:
        return row["n"] and row["group"] in names and (row["dimension"] in scales) == of_scales

    found, rows = [], groups_on(analysis, analysis.dimensions)
    if scales:
        nominal = ["alpha_nominal"] if analysis.study.has_pairs else []
        labels = {one: column_label(one) for one in (*_GROUP_FIGURES, *nominal)}
        figure = reader.choose("figure", "For scales" if analysis.categories else "Figure", labels)
        shape = replace(
            _heat_map("group", "dimension", figure),
            where=partial(is_shown, of_scales=True),
            names=_KINDS,
            without_notes=() if figure.startswith("icc") else ("ICC",),
        )
        found.append(section(analysis, "groups", shape, rows=rows))
    if analysis.categories:
        shape = Shape(
            "dimension group",
            f"{_CATEGORY_FIGURES} n",
            where=partial(is_shown, of_scales=False),
            labels={"exact": _PAIR_FIGURES["exact"]},
            names=_KINDS,
        )
        of_categories = section(analysis, "groups", shape, rows=rows, title="Categories")
        found.append(_with_exact_explained(of_categories, analysis.rated_dimensions))
    found[0] = _with_chart_files(found[0], analysis)
    if len(analysis.rated_dimensions) > 1:
        whole = Shape(
            "group",
            "alpha_mean alpha_pooled n",
            where=lambda row: row["n"] and row["group"] in names,
            names=_KINDS,
        )
        found.append(section(analysis, "framework", whole))
    return found


def show_options(analysis: Analysis, reader: Reader) -> list[Context]:
    """Show each option of one category against the rest, within each group and between raters."""
    dimension = reader.choose_dimension(rated_categories(analysis))
    used = analysis.used_options(dimension)
    found, names = [], _group_names(analysis)
    kappas = replace(
        _heat_map("option", "rater_b", "kappa"),
        where=lambda row: row["n"],
        without_notes=("No test",),
    )
    raters = paired_raters(analysis)
    if analysis.members:
        shape = replace(kappas, labels={"option": "Kappa with gold"})
        rows = gold_on(analysis, used)
        found.append(section(analysis, "gold", shape, rows=rows, title="Each option against gold"))
    elif len(list(analysis.overlapping(raters))) <= _MOST_PAIRS:
        paired = replace(analysis, only=raters)
        rows = [
            row | {"pair": f"{row['rater_a']} – {row['rater_b']}"} for row in pairs_on(paired, used)
        ]
        shape = replace(kappas, across="pair", labels={"option": "Kappa"})
        found.append(section(paired, "pairs", shape, rows=rows, title="Each option by pair"))
    if names:
        name = reader.choose("group", "Group", {one: _KINDS.get(one, one) for one in names})
        shape = Shape(
            "option",
            f"{_CATEGORY_FIGURES} n",
            where=lambda row: row["n"] and row["group"] == name,
            labels={"exact": _PAIR_FIGURES["exact"]},
        )
        title = f"Within the group: {_KINDS.get(name, name)}"
        found.append(
            section(analysis, "groups", shape, rows=groups_on(analysis, used), title=title)
        )
    return found or [section(analysis, "pairs", kappas, rows=[], title="Each option by pair")]


def rated_categories(analysis: Analysis) -> list[AtLevel]:
    return [dimension for dimension in analysis.rated_dimensions if not dimension.has_mean]


def profile_sections(analysis: Analysis, *, has_chart: bool = False) -> list[Context]:
    """Show how far above gold each rater rates, and how much more often they pick each option."""
    found = []
    if analysis.scales and not analysis.study.has_pairs:
        found.append(section(analysis, "profiles", SHAPES["profiles"], has_chart=has_chart))
    if analysis.categories:
        shape = replace(
            _heat_map("dimension", "rater", "bias"),
            where=lambda row: row["option"] and (row["mean"] or row["gold_mean"]),
        )
        title = "Each option’s share, minus its share in gold"
        is_drawn = has_chart and not found
        found.append(section(analysis, "profiles", shape, has_chart=is_drawn, title=title))
    return found


def show_distributions(analysis: Analysis, reader: Reader) -> list[Context]:
    found = []
    if analysis.scales:
        found.append(section(analysis, "distributions", SHAPES["distributions"], has_chart=True))
    if analysis.categories:
        rows = [
            row | {"who": _KINDS[row["kind"]]} for row in TABLES["distributions"].all_rows(analysis)
        ]
        shape = Shape("dimension", across="who", figure="share", where=lambda row: row["option"])
        title = "Each option’s share"
        found.append(
            section(analysis, "distributions", shape, has_chart=not found, rows=rows, title=title)
        )
    return found


def show_correlations(analysis: Analysis, reader: Reader) -> list[Context]:
    series = {name_of(rater): rater for rater in analysis.series}
    name = reader.choose("rater", "Ratings of", {name: name for name in series})
    # Calculate for the chosen rater alone. Gold is always included.
    rater = series[name]
    own = replace(analysis, only=[rater] if rater else [])
    matrix = Shape(
        "dimension_b",
        across="dimension_a",
        figure="pearson",
        where=lambda row: row["rater"] == name,
        labels={"dimension_b": "Pearson’s r"},
        tone=lambda row: shade(row["pearson"] and abs(row["pearson"])),
    )
    columns = Shape("dimension", "vif cronbach_without cronbach_alpha n", where=matrix.where)
    options = {"options": {"rater": rater and rater.name}}
    return [
        _with_chart_files(section(own, "correlations", matrix), own) | options,
        section(own, "redundancy", columns) | options,
    ]


def show_variants(analysis: Analysis, reader: Reader) -> list[Context]:
    dimensions = rated if len(rated := analysis.rated_dimensions) > 1 else []
    options = {"": "The mean of all"} | {one.name: one.title for one in dimensions}
    chosen = analysis.dimension(reader.choose("dimension", "Dimension", options))
    place = (chosen.key, chosen.asked_of) if chosen else (None, None)
    shape = Shape(
        "rater_a rater_b",
        "kappa_a kappa_b difference p_adjusted better n",
        where=lambda row: (row["dimension"], row["level"]) == place,
        labels={
            "rater_a": "First judge",
            "rater_b": "Second judge",
            "kappa_a": "First’s kappa",
            "kappa_b": "Second’s kappa",
            "difference": "Second − first",
        },
        without_notes=("The mean over dimensions",),
    )
    return [section(analysis, "variants", shape)]
