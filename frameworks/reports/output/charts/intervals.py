"""Draws figures as dots, with their intervals as bars."""

from itertools import product

from frameworks.reliability.verdict import AT_LEVEL, BELOW, UNDECIDED
from frameworks.reports.agreement.group_agreement import groups, groups_on
from frameworks.reports.agreement.rounds import rounds
from frameworks.reports.agreement.verdicts import dimension_verdicts, verdicts
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import VERDICTS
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
from frameworks.reports.results.covariates import length_bias
from frameworks.reports.results.turns import poor_turn
from frameworks.reports.table import Row, Table


@chart(verdicts)
def verdicts_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows, layers = _gaps(verdicts, "rater", analysis, palette)
    return {"data": {"values": rows}, "layer": layers, "width": 560}


@chart(dimension_verdicts)
def dimension_verdicts_chart(analysis: Analysis, palette: Palette) -> Spec:
    return _for_each_rater(*_gaps(dimension_verdicts, "dimension", analysis, palette))


@chart(groups)
def groups_chart(analysis: Analysis, palette: Palette) -> Spec:
    found = rows_of(groups, analysis, "n", groups_on(analysis, analysis.dimensions))
    rows = [
        row | {f"alpha{end}": row[f"{column}{end}"] for end in ("", "_low", "_high")}
        for row, column in product(found, ("alpha_interval", "alpha_nominal"))
        if row[column] is not None
    ]
    if not rows:
        raise NothingToDraw
    x = number("alpha", f"Krippendorff's alpha, {_form_of_alpha(analysis)} (95% interval)")
    return _by_dimension(rows, x, "group", palette)


@chart(rounds)
def rounds_chart(analysis: Analysis, palette: Palette) -> Spec:
    found = sorted(rows_of(rounds, analysis, "alpha"), key=lambda row: row["round"])
    rows = [row | {"round": f"Round {row['round']}"} for row in found]
    x = number("alpha", f"The panel's alpha, {_form_of_alpha(analysis)} (95% interval)")
    return _by_dimension(rows, x, "round", palette)


def _form_of_alpha(analysis: Analysis) -> str:
    forms = {"interval": analysis.scales, "nominal": analysis.categories}
    return " or ".join(name for name, dimensions in forms.items() if dimensions)


def _by_dimension(rows: list[Row], x: Spec, field: str, palette: Palette) -> Spec:
    """Draw each dimension's intervals together, one for each value of `field`."""
    names = distinct(rows, field)
    series = by_series(names, field, palette.series)
    layers = dots_with_bars(x, category(rows, "dimension"), series, yOffset=category(rows, field))
    height = len(distinct(rows, "dimension")) * (20 + 11 * len(names))
    return {"data": {"values": rows}, "layer": layers, "width": 560, "height": height}


@chart(length_bias)
def length_bias_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows = rows_of(length_bias, analysis, "slope")
    for row in (row for row in rows if row["option"]):
        row["dimension"] += f" ({row['option']})"
    unit = "Points, or share from 0 to 1," if any(row["option"] for row in rows) else "Points"
    # Use few ticks. Slopes have many decimals, so more labels would overlap.
    x = number("slope", f"{unit} per word (95% interval)", axis={"tickCount": 3})
    return _against_zero(rows, x, palette)


@chart(poor_turn)
def poor_turn_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows = rows_of(poor_turn, analysis, "d_within")
    return _against_zero(rows, number("d_within", "d within raters (95% interval)"), palette)


def _gaps(
    table: Table, y: str, analysis: Analysis, palette: Palette
) -> tuple[list[Row], list[Spec]]:
    """Return a verdict table's rows, and the chart layers that draw each gap to the panel.

    In the rows, each verdict's code is replaced by its label.
    """
    found = rows_of(table, analysis, "gap_low")
    rows = [row | {"verdict": VERDICTS[row["verdict"]]} for row in found]
    names = [VERDICTS[verdict] for verdict in (AT_LEVEL, UNDECIDED, BELOW)]
    series = by_series(names, "verdict", [palette.accent, palette.grey, palette.warm])
    x = number("gap", "Gap to the panel, in kappa (95% interval)")
    return rows, [
        *dots_with_bars(x, category(rows, y), series),
        line_at(0, palette),
        line_at(-analysis.study.margin, palette, dashed=True),
    ]


def dots_with_bars(x: Spec, y: Spec, series: Spec, **more: Spec) -> list[Spec]:
    """Return two chart layers: a bar for each interval, and a dot for each estimate.

    If `x` encodes the column NAME, the bar runs from NAME_low to NAME_high.
    """
    ends = {"x": x | {"field": f"{x['field']}_low"}, "x2": {"field": f"{x['field']}_high"}}
    return [
        mark("rule", ends | {"y": y, "color": series["color"]} | more, strokeWidth=2),
        dots({"x": x, "y": y} | series | more),
    ]


def _against_zero(rows: list[Row], x: Spec, palette: Palette) -> Spec:
    """Draw each rater's figure on each dimension, beside a line at 0."""
    layers = dots_with_bars(x, category(rows, "dimension"), {"color": {"value": palette.accent}})
    return _for_each_rater(rows, [*layers, line_at(0, palette)])


def _for_each_rater(rows: list[Row], layers: list[Spec]) -> Spec:
    width = 520 if len(distinct(rows, "rater")) == 1 else 225
    return for_each("rater", rows, {"layer": layers, "width": width}, across=4)
