"""Draws the distributions of kappas and of scores."""

import statistics
from collections.abc import Sequence

import altair as alt

from frameworks.reports.analysis import Analysis, name_of
from frameworks.reports.charts.style import (
    Chart,
    Palette,
    by_dimension,
    by_series,
    category_axis,
    chart_of,
    distinct,
    line_at,
    rows_of,
)
from frameworks.reports.tables import Row
from frameworks.reports.tables.scales import point_totals
from frameworks.reports.tables.spread import WITHIN_PANEL, kappas

_KAPPA = "Quadratic kappa. The dashed line is the median within the panel"


def spread(analyses: Sequence[Analysis], palette: Palette) -> Chart:
    rows: list[Row] = [
        {"kind": f.kind, "kappa": f.kappa} for a in analyses for f in kappas(a, a.regular_raters)
    ]
    if not rows:
        return None
    marks = alt.Chart().encode(x=alt.X("kappa:Q", title=_KAPPA), y=category_axis(rows, "kind"))
    ink = {"color": palette.ink}
    box = marks.mark_boxplot(
        extent="min-max",
        size=20,
        box={"color": palette.blue, "opacity": 0.3},
        median=ink,
        rule={"color": palette.grey},
    )
    layers = [box, *([marks.mark_circle(color=palette.blue, size=22)] if len(rows) < 2000 else [])]
    if panel := [row["kappa"] for row in rows if row["kind"] == WITHIN_PANEL]:
        layers.append(line_at(statistics.median(panel), palette, dashed=True))
    return alt.layer(*layers, data={"values": rows}).properties(width=560, height={"step": 32})


def ranking(analyses: Sequence[Analysis], palette: Palette) -> Chart:
    rows: list[Row] = [
        row
        | {
            "dimension": f"{row['dimension']} ({a.study.name})"
            if len(analyses) > 1
            else row["dimension"]
        }
        for a in analyses
        for row in rows_of("ranking", a, "kappa_median")
    ]
    if not rows:
        return None
    rows.sort(key=lambda row: -row["kappa_median"])
    line = statistics.median(f.kappa for a in analyses for f in kappas(a, a.members, least=2))
    marks = alt.Chart().encode(y=category_axis(rows, "dimension"), color=alt.value(palette.blue))
    ranges = marks.mark_rule(strokeWidth=1.5).encode(
        x=alt.X("kappa_min:Q", title=_KAPPA), x2="kappa_max:Q"
    )
    dots = marks.mark_point(filled=True, size=70, opacity=1).encode(
        x=alt.X("kappa_median:Q", title=_KAPPA)
    )
    layers = ranges, dots, line_at(line, palette, dashed=True)
    return alt.layer(*layers, data={"values": rows}).properties(width=560, height={"step": 24})


def distributions(analysis: Analysis, palette: Palette) -> Chart:
    rows = [
        row | {"dimension": f"{row['dimension']} (reversed)"} if row["reversed"] else row
        for row in rows_of("distributions", analysis, "share")
    ]
    if not rows:
        return None
    shade = alt.Color("score:O", title="Score; higher is better", scale={"scheme": "viridis"})
    bars = chart_of(rows).mark_bar(stroke=palette.paper, strokeWidth=0.5)
    bars = bars.encode(
        x=alt.X(
            "share:Q", title=None, axis={"format": "%", "tickCount": 3}, scale={"domain": [0, 1]}
        ),
        y=category_axis(rows, "kind"),
        color=shade,
        order="score:Q",
    )
    return bars.properties(width=290).facet(by_dimension(rows), columns=3)


def profiles(analysis: Analysis, palette: Palette) -> Chart:
    """Draw the first chosen rater's use of each scale beside gold's, on the items they share."""
    rows = []
    for rater in analysis.chosen(analysis.active_raters)[:1]:
        for dimension in analysis.dimensions:
            paired = analysis.compare(None, rater, dimension).paired
            for who, values in zip((None, rater), paired.expanded(), strict=True):
                row = {"dimension": dimension.title, "who": name_of(who)}
                totals = enumerate(point_totals(values, dimension), dimension.scale_min)
                rows += [
                    row | {"point": point, "share": count / paired.n}
                    for point, count in totals
                    if paired.n
                ]
    if not rows:
        return None
    bars = chart_of(rows).mark_bar()
    bars = bars.encode(
        x=alt.X("point:O", title=None, axis={"labelAngle": 0}),
        xOffset=alt.XOffset("who:N", sort=distinct(rows, "who")),
        y=alt.Y("share:Q", title=None, axis={"format": "%", "tickCount": 4}),
        color=by_series(rows, "who", palette)["color"],
    )
    return bars.properties(width=300, height=100).facet(by_dimension(rows), columns=3)
