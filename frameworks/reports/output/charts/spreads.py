"""Draws the distributions of kappas and of scores."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from frameworks.reports.agreement.profiles import profiles
from frameworks.reports.agreement.scale_use import distributions, point_totals
from frameworks.reports.agreement.spread import WITHIN_PANEL, five_numbers, kappas, ranking, spread
from frameworks.reports.data.analysis import Analysis, name_of
from frameworks.reports.data.comparison import compare
from frameworks.reports.output.charts.style import (
    NothingToDraw,
    Palette,
    Spec,
    by_series,
    category,
    chart,
    distinct,
    dots,
    for_each,
    line_at,
    mark,
    number,
    rows_of,
)
from frameworks.reports.table import Row

_KAPPA = "Quadratic kappa. The dashed line is the median within the panel"
_MOST_DOTS = 2000
# Pairs of raters whose label starts with one of these words are drawn first.
_LEADING = ("panel", "member")


@chart(spread, across_studies=True)
def spread_chart(analyses: Sequence[Analysis], palette: Palette) -> Spec:
    by_kind = defaultdict(list)
    for found in (one for a in analyses for one in kappas(a, a.regular_raters)):
        by_kind[found.kind].append(found.kappa)
    if not by_kind:
        raise NothingToDraw
    has_dots = sum(map(len, by_kind.values())) < _MOST_DOTS
    # With too many kappas to draw as dots, send only their five-number summary, which gives the
    # same box.
    rows: list[Row] = [
        {"kind": kind, "kappa": kappa}
        for kind, own in sorted(
            by_kind.items(), key=lambda item: item[0].split()[0] not in _LEADING
        )
        for kappa in (own if has_dots else five_numbers(own))
    ]
    place = {"x": number("kappa", _KAPPA), "y": category(rows, "kind")}
    box = mark(
        "boxplot",
        place,
        extent="min-max",
        size=20,
        box={"color": palette.blue, "opacity": 0.3},
        median={"color": palette.ink},
        rule={"color": palette.grey},
    )
    layers = [box]
    if has_dots:
        layers.append(mark("circle", place, color=palette.blue, size=22))
    if panel := by_kind.get(WITHIN_PANEL):
        layers.append(line_at(statistics.median(panel), palette, dashed=True))
    return {"data": {"values": rows}, "layer": layers, "width": 560, "height": {"step": 32}}


@chart(ranking, across_studies=True)
def ranking_chart(analyses: Sequence[Analysis], palette: Palette) -> Spec:
    rows: list[Row] = []
    for analysis in analyses:
        study = f" ({analysis.study.name})" if len(analyses) > 1 else ""
        with suppress(NothingToDraw):  # Another study may have figures.
            own = rows_of(ranking, analysis, "kappa_median")
            rows += [row | {"dimension": row["dimension"] + study} for row in own]
    if not rows:
        raise NothingToDraw
    rows.sort(key=lambda row: -row["kappa_median"])
    line = statistics.median(f.kappa for a in analyses for f in kappas(a, a.members, least=2))
    shared = {"y": category(rows, "dimension"), "color": {"value": palette.blue}}
    ends = {"x": number("kappa_min", _KAPPA), "x2": {"field": "kappa_max"}}
    layers = [
        mark("rule", shared | ends, strokeWidth=1.5),
        dots(shared | {"x": number("kappa_median", _KAPPA)}),
        line_at(line, palette, dashed=True),
    ]
    return {"data": {"values": rows}, "layer": layers, "width": 560, "height": {"step": 24}}


@chart(distributions)
def distributions_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows = [
        row | {"dimension": f"{row['dimension']} (reversed)"} if row["reversed"] else row
        for row in rows_of(distributions, analysis, "share")
    ]
    encoding = {
        "x": number("share", None, axis={"format": "%", "tickCount": 3}, scale={"domain": [0, 1]}),
        "y": category(rows, "kind"),
        "color": {
            "field": "score",
            "type": "ordinal",
            "title": "Score; higher is better",
            "scale": {"scheme": "viridis"},
        },
        "order": {"field": "score", "type": "quantitative"},
    }
    bars = mark("bar", encoding, stroke=palette.paper, strokeWidth=0.5)
    return for_each("dimension", rows, bars | {"width": 290}, across=3)


@chart(profiles)
def profiles_chart(analysis: Analysis, palette: Palette) -> Spec:
    """Draw how often one rater and gold give each score, on the items that both have.

    The rater is the first of those that the reader chose.
    """
    rows = []
    for rater in analysis.chosen(analysis.active_raters)[:1]:
        for dimension in analysis.dimensions:
            paired = compare(analysis, None, rater, dimension).paired
            for who, values in zip((None, rater), paired.expanded(), strict=True):
                row = {"dimension": dimension.title, "who": name_of(who)}
                totals = enumerate(point_totals(values, dimension), dimension.scale_min)
                rows += [
                    row | {"point": point, "share": count / paired.n}
                    for point, count in totals
                    if paired.n
                ]
    if not rows:
        raise NothingToDraw
    encoding = {
        "x": {"field": "point", "type": "ordinal", "title": None, "axis": {"labelAngle": 0}},
        "xOffset": category(rows, "who"),
        "y": number("share", None, axis={"format": "%", "tickCount": 4}),
        "color": by_series(distinct(rows, "who"), "who", palette.series)["color"],
    }
    bars = mark("bar", encoding) | {"width": 300, "height": 100}
    return for_each("dimension", rows, bars, across=3)
