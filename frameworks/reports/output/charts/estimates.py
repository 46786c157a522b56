"""Draws the groups' means and differences, with the estimate from each source side by side.

The main sources are gold alone, an LLM judge alone, and that judge corrected with gold.
"""

from frameworks.models import GOLD
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import CORRECTED, FIELD, JUDGE, JUDGE_ERROR, PEOPLE, SOURCES
from frameworks.reports.output.charts.grids import differences_grid
from frameworks.reports.output.charts.intervals import dots_with_bars
from frameworks.reports.output.charts.style import (
    NothingToDraw,
    Palette,
    Spec,
    by_series,
    category,
    chart,
    distinct,
    for_each,
    line_at,
    minus,
    number,
    rows_of,
)
from frameworks.reports.results.estimates_and_contrasts import contrasts, estimates
from frameworks.reports.results.finding import (
    Finding,
    finding_of,
    findings_in,
    is_shown,
    leading_judge,
)
from frameworks.reports.results.sources import people_in
from frameworks.reports.table import Row, Table


@chart(estimates)
def estimates_chart(analysis: Analysis, palette: Palette) -> Spec:
    rows = _rows(estimates, "mean", analysis)
    title = "Mean" if rows[0]["source"] == FIELD else "Mean rating"
    x = number("mean", f"{title} (95% interval)", scale={"zero": False, "padding": 12})
    return _by_dimension(rows, _side_by_side(rows, x, "group", palette))


@chart(contrasts)
def contrasts_chart(analysis: Analysis, palette: Palette) -> Spec:
    if not (finding := finding_of(analysis)):
        raise NothingToDraw
    if finding.has_grid:
        return _grid(findings_in(analysis), palette)
    rows = _rows(contrasts, "difference", analysis)
    for row in rows:
        slope = f"Change for each unit of {row['field']}"
        row["pair"] = minus(row["group"], row["versus"]) if row["versus"] else slope
    if len(pairs := distinct(rows, "pair")) > 1:
        x = number("difference", "Difference (95% interval)")
        return _by_dimension(rows, _side_by_side(rows, x, "pair", palette, line_at(0, palette)))
    # If the difference is negative, swap the two groups. The headline sentence names the higher
    # group first, and the chart must match it.
    is_negative = any(row["difference"] < 0 for row in finding.rows(contrasts, finding.source))
    if (first := rows[0])["versus"] and is_negative:
        rows, pairs = list(map(_turned, rows)), [minus(first["versus"], first["group"])]
    unit = "" if finding.source == FIELD else ", in points"
    x = number("difference", f"{pairs[0]}{unit} (95% interval)")
    plot = _side_by_side(rows, x, "dimension", palette, line_at(0, palette))
    return {"data": {"values": rows}, **plot}


def _rows(table: Table, figure: str, analysis: Analysis) -> list[Row]:
    """Return the rows to draw, each with the name of its `series`.

    Of the judges, only the one that has rated the most is drawn. The mean of the human raters is
    left out if they are all in the panel, since gold already shows their ratings.
    """
    rows = rows_of(table, analysis, figure)
    judge, has_gold = leading_judge(rows), any(row["source"] == GOLD for row in rows)
    hidden = [JUDGE_ERROR]
    if has_gold and all(map(analysis.is_member, people_in(analysis))):
        hidden.append(PEOPLE)
    if not (kept := [r for r in rows if r["source"] not in hidden and is_shown(r, judge)]):
        raise NothingToDraw
    return [row | {"series": _series(row, analysis)} for row in kept]


def _grid(findings: list[Finding], palette: Palette) -> Spec:
    """Draw a grid of the differences between groups, for the dimension of each finding."""
    rows = [
        {column: row[column] for column in ("group", "versus", "difference", "is_clear")}
        | {"dimension": f"{one.dimension.title} ({_series(row, one.analysis)})"}
        for one in findings
        for row in one.tested()
    ]
    if not rows:
        raise NothingToDraw
    title = ["Row minus column. A star: they differ, after Holm's correction."]
    if any(one.progress().so_far for one in findings):
        title.append("These are the ratings so far, so a star needs 99.7%.")
    return differences_grid(rows, findings[0].grouping.labels, title, palette)


def _series(row: Row, analysis: Analysis) -> str:
    if row["source"] != JUDGE:
        return SOURCES[row["source"]]
    return f"{row['rater']} alone" + (", uncorrected" if analysis.is_model(row["rater"]) else "")


def _turned(row: Row) -> Row:
    """Return the row with its difference taken the other way round."""
    low, high = row["difference_low"], row["difference_high"]
    ends = {} if low is None else {"difference_low": -high, "difference_high": -low}
    return row | {"difference": -row["difference"]} | ends


def _side_by_side(rows: list[Row], x: Spec, y: str, palette: Palette, *lines: Spec) -> Spec:
    colours = {
        GOLD: palette.grey,
        PEOPLE: palette.series[2],
        JUDGE: palette.orange,
        CORRECTED: palette.blue,
        FIELD: palette.blue,
    }
    names = {row["source"]: row["series"] for row in rows}
    sources = [source for source in colours if source in names]
    series = by_series([names[s] for s in sources], "series", [colours[s] for s in sources])
    offset = category(rows, "series", sort=[names[source] for source in sources])
    layers = dots_with_bars(x, category(rows, y), series, yOffset=offset)
    height = max(len(distinct(rows, y)) * (14 + 11 * len(sources)), 80)
    return {"layer": [*lines, *layers], "width": 520, "height": height}


def _by_dimension(rows: list[Row], plot: Spec) -> Spec:
    if len(distinct(rows, "dimension")) > 1:
        plot |= {"width": 260}
    return for_each("dimension", rows, plot, across=3)
