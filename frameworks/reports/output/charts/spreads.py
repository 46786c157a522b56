"""Draws the distributions of kappas and of scores."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from frameworks.models import Rater
from frameworks.reports.agreement.main_table import highlighted
from frameworks.reports.agreement.profiles import profiles
from frameworks.reports.agreement.scale_use import distributions, point_totals
from frameworks.reports.agreement.spread import (
    WITHIN_PANEL,
    five_numbers,
    kappas,
    kind_of,
    ranking,
    spread,
)
from frameworks.reports.data.analysis import Analysis, name_of
from frameworks.reports.data.comparison import compare
from frameworks.reports.data.gold import picks
from frameworks.reports.labels import kappa_name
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
from frameworks.reports.output.display import worded
from frameworks.reports.table import Row
from frameworks.wording import quoted

_WITH_LINE = ". The dashed line is the median within the panel"
_MOST_DOTS = 2000
_FIVE_NUMBERS = ("minimum", "lower quartile", "median", "upper quartile", "maximum")
# Pairs of raters whose label starts with one of these words are drawn first.
_LEADING = ("panel", "member")


@chart(spread, across_studies=True)
def spread_chart(analyses: Sequence[Analysis], palette: Palette) -> Spec:
    """Draw a box for each kind of pair, and below it the highlighted rater's pairs of that kind."""
    # The kappas of each box, by the kind of pair and by the highlighted rater's label, or "".
    boxes: defaultdict[tuple[str, str], list[float]] = defaultdict(list)
    for analysis in analyses:
        for found in kappas(analysis, analysis.regular_raters):
            boxes[found.kind, ""].append(found.kappa)
        if picked := highlighted(analysis):
            for found in kappas(analysis, list(dict.fromkeys([*analysis.regular_raters, picked]))):
                if picked in found.pair:
                    label = _with_name(found.kind, picked, analysis)
                    boxes[found.kind, label].append(found.kappa)
    if not boxes:
        raise NothingToDraw
    kinds = sorted(dict.fromkeys(k for k, _ in boxes), key=lambda k: k.split()[0] not in _LEADING)
    has_dots = sum(map(len, boxes.values())) < _MOST_DOTS
    # Send each box's five numbers. Vega-Lite's own box plot needs every kappa, and is slower.
    rows: list[Row] = [
        {"kind": label or kind, "colour": palette.warm if label else palette.accent}
        | dict(zip(_FIVE_NUMBERS, five_numbers(own), strict=True))
        | {"kappa": own if has_dots else []}
        for (kind, label), own in sorted(boxes.items(), key=lambda b: (kinds.index(b[0][0]), b[0]))
    ]
    panel = boxes.get((WITHIN_PANEL, ""))
    title = _kappa_in(analyses) + (_WITH_LINE if panel else "")
    colour = {"color": {"field": "colour", "type": "nominal", "scale": None}}

    def at(column: str, until: str = "") -> Spec:
        end = {"x2": {"field": until}} if until else {}
        return {"x": number(column, title), "y": category(rows, "kind")} | end

    each_kappa = {"transform": [{"flatten": ["kappa"]}]}
    layers = [
        mark("rule", at("minimum", "lower quartile"), color=palette.grey),
        mark("rule", at("upper quartile", "maximum"), color=palette.grey),
        mark("bar", at("lower quartile", "upper quartile") | colour, size=20, opacity=0.3),
        mark("tick", at("median"), size=20, color=palette.ink, opacity=0.7),
        mark("circle", at("kappa") | colour, size=22, aria=False) | each_kappa,
    ]
    if panel:
        layers.append(line_at(statistics.median(panel), palette, dashed=True))
    spec = {"data": {"values": rows}, "layer": layers, "width": 560, "height": {"step": 32}}
    if analyses[0].highlight and not any(label for _, label in boxes):
        reason = f"has no kappa on ten {analysis.study.item_word}s yet, and so is not picked out."
        return spec | {"title": {"text": f"{quoted(analyses[0].highlight)} {reason}"}}
    return spec


def _kappa_in(analyses: Sequence[Analysis]) -> str:
    return kappa_name(one for analysis in analyses for one in analysis.dimensions).capitalize()


def _with_name(kind: str, rater: Rater, analysis: Analysis) -> str:
    """Put a rater's name in place of their own side in the name of a kind of pair."""
    sides = kind.split(" – ")
    sides[0 if analysis.is_member(rater) else sides.index(kind_of(rater))] = quoted(rater.name)
    return " – ".join(sides)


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
    line = statistics.median(
        f.kappa for a in analyses for f in kappas(a, a.members, keeps_early=True)
    )
    shared = {"y": category(rows, "dimension"), "color": {"value": palette.accent}}
    title = _kappa_in(analyses) + _WITH_LINE
    ends = {"x": number("kappa_min", title), "x2": {"field": "kappa_max"}}
    layers = [
        mark("rule", shared | ends, strokeWidth=1.5),
        dots(shared | {"x": number("kappa_median", title)}),
        line_at(line, palette, dashed=True),
    ]
    return {"data": {"values": rows}, "layer": layers, "width": 560, "height": {"step": 24}}


@chart(distributions)
def distributions_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows = [
        row | {"dimension": f"{row['dimension']} (reversed)"} if row["reversed"] else row
        for row in rows_of(distributions, analysis, "share")
    ]
    if analysis.categories:
        # Options have no order, so they cannot be stacked in shades from light to dark.
        for row, stored in zip(rows, distributions.all_rows(analysis), strict=True):
            row.update(point=worded(analysis, stored, "option") or row["score"], who=row["kind"])
        return _side_by_side(rows, palette.series, analysis, palette)
    encoding = {
        "x": number("share", None, axis={"format": "%", "tickCount": 3}, scale={"domain": [0, 1]}),
        "y": category(rows, "kind"),
        "color": {
            "field": "score",
            "type": "quantitative",
            "title": "Score; higher is better",
            "legend": {"type": "symbol", "values": sorted(distinct(rows, "score")), "format": "d"},
            "scale": {"range": palette.shades[1:]},
        },
        "order": {"field": "score", "type": "quantitative"},
    }
    bars = mark("bar", encoding, stroke=palette.paper, strokeWidth=0.5)
    return for_each("dimension", rows, bars | {"width": 290}, across=3)


@chart(profiles)
def profiles_chart(analysis: Analysis, palette: Palette) -> Spec:
    """Draw how often one rater and gold give each score or option, on the items that both have.

    The rater is the first of those that the reader chose.
    """
    rows = []
    for rater in analysis.chosen(analysis.active_raters)[:1]:
        for dimension in analysis.dimensions:
            for option in dimension.each_option:
                a, b = (
                    picks(analysis.snapshot, s, option) for s in analysis.sides(None, rater, option)
                )
                rows += [
                    {
                        "dimension": dimension.title,
                        "who": name_of(who),
                        "point": option.option_label,
                    }
                    | {"share": float(own.values.mean())}
                    for who, own in zip((None, rater), a.shared_with(b), strict=True)
                    if len(own)
                ]
            if not dimension.has_mean:
                continue
            paired = compare(analysis, None, rater, dimension).paired
            for who, values in zip((None, rater), paired.expanded(), strict=True):
                row = {"dimension": dimension.title, "who": name_of(who)}
                totals = enumerate(point_totals(values, dimension), dimension.scale.low)
                rows += [
                    row | {"point": point, "share": count / paired.n}
                    for point, count in totals
                    if paired.n
                ]
    if not rows:
        raise NothingToDraw
    return _side_by_side(rows, [palette.shades[1], palette.accent], analysis, palette)


def _side_by_side(
    rows: list[Row], colours: list[str], analysis: Analysis, palette: Palette
) -> Spec:
    """For each dimension, draw the `share` of each answer (`point`), with a bar for each `who`."""
    x: Spec = {"field": "point", "type": "ordinal", "title": None, "axis": {"labelAngle": 0}}
    if analysis.categories:
        rows = [row | {"point": str(row["point"])} for row in rows]
        x |= {"sort": None, "axis": {"labelAngle": -45}}
    encoding = {
        "x": x,
        "xOffset": category(rows, "who"),
        "y": number("share", None, axis={"format": "%", "tickCount": 4}),
        "color": by_series(distinct(rows, "who"), "who", colours)["color"],
    }
    bars = mark("bar", encoding, stroke=palette.grey, strokeWidth=0.75)
    spec = for_each("dimension", rows, bars | {"width": 300, "height": 100}, across=3)
    own_axes = {"resolve": {"scale": {"x": "independent", "xOffset": "independent"}}}
    return spec | own_axes if analysis.categories else spec
