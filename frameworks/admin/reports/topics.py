"""The questions on the Details page: which studies can answer each, and how its tables look."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple
from urllib.parse import urlencode

import numpy as np
from django.http import HttpRequest
from django.urls import reverse

from frameworks.admin.reports.gold_choice import lasting_choices
from frameworks.admin.reports.page import Context, section
from frameworks.admin.reports.tags import shade
from frameworks.models import GOLD, Kind, Rater
from frameworks.reliability.alt_test import MIN_CONVERSATIONS
from frameworks.reliability.verdict import AT_LEVEL, BELOW, ENOUGH_CONVERSATIONS
from frameworks.reports.agreement.group_agreement import groups_of
from frameworks.reports.agreement.pairs import pairs_on
from frameworks.reports.data.analysis import Analysis, name_of
from frameworks.reports.data.levels import AtLevel, by_level
from frameworks.reports.labels import VERDICTS, column_label
from frameworks.reports.output import charts
from frameworks.reports.output.shapes import Shape
from frameworks.reports.table import Row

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
_FEW_RATERS = 10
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
        name = self.choose("dimension", "Dimension", {one.name: one.title for one in dimensions})
        return next(one for one in dimensions if one.name == name)

    def cell_link(self, row: Row) -> str:
        """Return the address of the page with the conversations behind a pair's figure."""
        query = {"a": row["rater_a"], "b": row["rater_b"]}
        query |= {"dimension": row["dimension"], "level": row["level"]}
        path = reverse("admin:cell", args=[self.analysis.study.slug])
        return f"{path}?{urlencode(lasting_choices(self.request) | query)}"


class Topic(NamedTuple):
    question: str
    line: str
    # This runs on every visit, for folded questions too, so it must calculate no statistic.
    applies: Callable[[Analysis], object]
    show: Callable[[Analysis, Reader], list[Context]]
    has_kappa: bool = False  # whether the reader's spacing changes its figures


def _heat(figure: str, row: Row) -> str:
    is_early = row[figure] is None or "Too early to tell" in row["note"]
    return "early" if is_early else "plain" if figure == "bias" else shade(row[figure])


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
    "profiles": replace(_heat_map("rater", "dimension", "bias"), where=lambda row: row["n"]),
    "over_time": Shape("block", "first last n kappa_mean median_seconds"),
    "spread": Shape("pair_kind", "pairs kappa_median kappa_min kappa_max", says_n=False),
    "ranking": Shape("dimension", "kappa_median kappa_min kappa_max n"),
    "distributions": Shape("dimension kind", "mean reversed n", "score", "share", names=_KINDS),
    "set_aside": Shape("rater", "n gap verdict dimensions_below variants"),
    "repeats": _heat_map("rater", "dimension", "alpha_interval"),
    "judges": Shape("rater", "model temperature repeats n failures tokens_in tokens_out"),
}


def _plain(name: str, *, has_chart: bool = False) -> Callable[[Analysis, Reader], list[Context]]:
    return lambda analysis, reader: [section(analysis, name, SHAPES[name], has_chart=has_chart)]


def _of_judges(name: str) -> Callable[[Analysis, Reader], list[Context]]:
    """Show every judge in the table, even one that has rated too little for the other tables."""
    return lambda analysis, reader: [section(replace(analysis, only=None), name, SHAPES[name])]


def _with_chart_files(found: Context, analysis: Analysis) -> Context:
    """Offer the table's chart for download, although the page shows only the table."""
    return found | {"has_chart_files": charts.version(found["table"].name, [analysis]) != "empty"}


def _paired_raters(analysis: Analysis) -> list[Rater]:
    """List the raters for the matrix of pairs: those who share conversations with another.

    Among many raters, they must share enough for a kappa. A crowd's matrix would be nearly empty.
    """
    shown = analysis.chosen(analysis.active_raters)
    least = 1 if len(shown) <= _FEW_RATERS else ENOUGH_CONVERSATIONS
    paired = {rater for pair in analysis.overlapping(shown, least) for rater in pair}
    return [rater for rater in shown if rater in paired]


def _pairs(analysis: Analysis, reader: Reader) -> list[Context]:
    raters = _paired_raters(analysis)
    analysis = replace(analysis, only=raters)
    if len(raters) == 2:
        shape = Shape(
            "dimension",
            "kappa spearman exact within_one bias n",
            where=lambda row: row["n"] and row["rater_a"] != GOLD,
            labels=_PAIR_FIGURES | {"bias": f"How much higher {raters[1].name} rates"},
            without_notes=("No test",),
        )
        return [section(analysis, "pairs", shape)]
    dimension = reader.choose_dimension(analysis.rated_dimensions)
    figure = reader.choose("figure", "Figure", _PAIR_FIGURES)
    shape = replace(
        _heat_map("rater_b", "rater_a", figure),
        where=lambda row: row["n"],
        labels={"rater_b": "Rater"},
        link=reader.cell_link,
        without_notes=("No test",) if figure.startswith("f1") else ("No test", "F1 rounded"),
    )
    return [section(analysis, "pairs", shape, rows=pairs_on(analysis, dimension))]


def _dimension_verdicts(analysis: Analysis, reader: Reader) -> list[Context]:
    found = section(analysis, "dimension_verdicts", SHAPES["dimension_verdicts"])
    return [_with_chart_files(found, analysis)]


def _spread(analysis: Analysis, reader: Reader) -> list[Context]:
    names = [rater.name for rater in analysis.chosen(analysis.regular_raters)]
    name = reader.choose(
        "highlight", "Pick out", {"": "Nobody"} | dict(zip(names, names, strict=True))
    )
    found = section(replace(analysis, highlight=name), "spread", SHAPES["spread"], has_chart=True)
    return [found | {"options": {"highlight": name}}]


def _groups(analysis: Analysis, reader: Reader) -> list[Context]:
    figure = reader.choose("figure", "Figure", {one: column_label(one) for one in _GROUP_FIGURES})
    # Show the panel once, if it is also all the raters of one kind.
    members = set(analysis.members)
    names = [name for name, own in groups_of(analysis) if name == "panel" or set(own) != members]
    shape = replace(
        _heat_map("group", "dimension", figure),
        where=lambda row: row["n"] and row["group"] in names,
        names=_KINDS,
        without_notes=() if figure.startswith("icc") else ("ICC",),
    )
    found = [_with_chart_files(section(analysis, "groups", shape), analysis)]
    if len(analysis.rated_dimensions) > 1:
        whole = Shape("group", "alpha_mean alpha_pooled n", where=shape.where, names=_KINDS)
        found.append(section(analysis, "framework", whole))
    return found


def _correlations(analysis: Analysis, reader: Reader) -> list[Context]:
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


def _variants(analysis: Analysis, reader: Reader) -> list[Context]:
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


def _share(analysis: Analysis, raters: list[Rater], least: int = 1) -> bool:
    """Tell whether two of these raters have at least `least` conversations in common."""
    return any(analysis.overlapping(raters, least))


def _with_panel(analysis: Analysis, least: int, *, with_members: bool) -> bool:
    """Tell whether a shown rater shares `least` conversations with two other members."""
    rated = [analysis.conversations_of(member) for member in analysis.members]
    if len(rated) < 2:
        return False
    numbers, counts = np.unique(np.concatenate(rated), return_counts=True)
    for rater in analysis.only or ():
        is_member = analysis.is_member(rater)
        shared = np.isin(analysis.conversations_of(rater), numbers[counts >= 2 + is_member])
        if shared.sum() >= least and (with_members or not is_member):
            return True
    return False


TOPICS = {
    "pairs": Topic(
        "How well does each pair of raters agree?",
        "Kappa, Spearman, and how often they give the same answer.",
        _paired_raters,
        _pairs,
        has_kappa=True,
    ),
    "dimension_verdicts": Topic(
        "Where does each rater fall short of the panel?",
        "Their kappa with gold, minus the members’ own, on each dimension.",
        lambda a: _with_panel(a, ENOUGH_CONVERSATIONS, with_members=True),
        _dimension_verdicts,
        has_kappa=True,
    ),
    "alt_test": Topic(
        "Could a rater take a member’s place?",
        "The alt-test: the share of the panel’s members that each rater could replace.",
        lambda a: _with_panel(a, MIN_CONVERSATIONS, with_members=False),
        _plain("alt_test"),
    ),
    "spread": Topic(
        "Which kinds of rater agree best?",
        "Kappa by kind of pair, such as two experts, or an expert and an LLM.",
        lambda a: len(a.only or ()) > 2 and _share(a, a.regular_raters, ENOUGH_CONVERSATIONS),
        _spread,
        has_kappa=True,
    ),
    "groups": Topic(
        "How reliable is each group of raters?",
        "Krippendorff’s alpha, ICC and Gwet’s AC2, within the panel and each kind of rater.",
        lambda a: any(_share(a, raters) for _, raters in groups_of(a)),
        _groups,
    ),
    "ranking": Topic(
        "Which dimensions are hardest to agree on?",
        "Where even the panel disagrees, look at the question before the raters.",
        lambda a: len(a.rated_dimensions) > 1 and _share(a, a.members, 2),
        _plain("ranking", has_chart=True),
        has_kappa=True,
    ),
    "profiles": Topic(
        "Who rates high, and who rates low?",
        "How far each rater is above gold on average, in points of the scale.",
        lambda a: a.members and _share(a, a.only or []),
        _plain("profiles"),
    ),
    "distributions": Topic(
        "How is each scale used?",
        "How often each kind of rater gives each score.",
        lambda a: True,
        _plain("distributions", has_chart=True),
    ),
    "correlations": Topic(
        "Do the dimensions measure different things?",
        "Their correlations, with each turned so that higher is better, and their redundancy.",
        lambda a: a.series and any(len(level) > 1 for level in by_level(a.rated_dimensions)),
        _correlations,
    ),
    "variants": Topic(
        "Which judge agrees best with gold?",
        "The difference in kappa between each two LLM judges.",
        lambda a: a.members and len(a.models) > 1,
        _variants,
        has_kappa=True,
    ),
    "set_aside": Topic(
        "Does a judge hold up on the gold that was set aside?",
        "Its verdict on conversations that played no part in choosing it.",
        lambda a: a.members and len(a.set_aside) and any(j.is_tested for j in a.judges.values()),
        _of_judges("set_aside"),
        has_kappa=True,
    ),
    "repeats": Topic(
        "Does a judge give the same answer twice?",
        "Alpha among its repeated answers to the same question.",
        lambda a: any(j.repeats > 1 and j.rater in a.active_raters for j in a.judges.values()),
        _of_judges("repeats"),
    ),
    "judges": Topic(
        "How was each judge run?",
        "Its model and settings, its failures, and the tokens that it used.",
        lambda a: any(judge.rater in a.raters for judge in a.judges.values()),
        _of_judges("judges"),
    ),
}
