"""Draws the win rates on one question: bars for two systems, and a grid for more."""

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.labels import CORRECTED
from frameworks.reports.output.charts.grids import shading
from frameworks.reports.output.charts.style import (
    NothingToDraw,
    Palette,
    Spec,
    category,
    chart,
    dots,
    line_at,
    mark,
    number,
)
from frameworks.reports.results.preferences import EVEN, preferences
from frameworks.reports.results.preferred import Preferred, leading_preference, percent

_LEAST_LABELLED = 0.07  # A shorter part of a bar has no room for its count.
_MEAN = " Mean"  # The space keeps it apart from a system of that name.


@chart(preferences)
def preferences_chart(analysis: Analysis, palette: Palette) -> Spec:
    if not (lead := leading_preference(analysis)):
        raise NothingToDraw
    return _bars(lead, palette) if lead.has_two_systems else _grid(lead, palette)


def _bars(lead: Preferred, palette: Palette) -> Spec:
    """Draw each source's wins, ties and losses as a bar, with the win rate and interval below."""
    system, versus = lead.ranked
    names = {"wins": f"{system} wins", "ties": "Tie or split", "losses": f"{versus} wins"}
    rows = []
    for source in lead.sources:
        [row], start = lead.of_system(system, source), 0.0
        rates = {name: row[name] for name in ("win_rate", "win_rate_low", "win_rate_high")}
        for column, outcome in names.items():
            share = row[column] / row["n"]
            count = f"{'~' * (source == CORRECTED)}{row[column]:,}"
            rows.append(
                {"series": lead.label_of(source), "outcome": outcome, "start": start}
                | {"middle": start + share / 2, "end": start + share}
                | {"count": count if share >= _LEAST_LABELLED else ""}
                | (rates if column == "wins" else {})
            )
            start += share
    title = f"{lead.dimension.title}: share of the pairs. The dot is the win rate (95% interval)."
    axis = {"format": "%", "values": [0, 0.25, EVEN, 0.75, 1], "grid": False}

    def at(column: str) -> Spec:
        x = number(column, title, scale={"domain": [0, 1]}, axis=axis)
        return {"x": x, "y": category(rows, "series")}

    colours = [palette.shades[2], palette.grid, palette.negative_shades[0]]
    scale = {"domain": list(names.values()), "range": colours}
    fill = {"field": "outcome", "type": "nominal", "title": None, "scale": scale}
    bar, dot = at("start") | {"x2": {"field": "end"}, "color": fill}, dots(at("win_rate"), 70)
    interval = at("win_rate_low") | {"x2": {"field": "win_rate_high"}}
    below = {"color": palette.ink, "yOffset": 17}
    dot["mark"] |= below
    layers = [
        line_at(EVEN, palette, dashed=True),
        mark("bar", bar, height=26, yOffset=-8, stroke=palette.paper),
        mark("text", at("middle") | {"text": {"field": "count"}}, dy=-8),
        mark("rule", interval, strokeWidth=2, y2Offset=17, **below),
        dot,
    ]
    height = 66 * len(lead.sources)
    return {"data": {"values": rows}, "layer": layers, "width": 520, "height": height}


def _grid(lead: Preferred, palette: Palette) -> Spec:
    """Draw each system's win rate against each other one, and then its mean."""
    means = lead.mean_rates(lead.source).items()
    cells = [
        *lead.both_ways(lead.source),
        *({"system": system, "versus": _MEAN, "win_rate": rate} for system, rate in means),
    ]
    rows = [
        {name: cell[name] for name in ("system", "versus")}
        | {"lead": cell["win_rate"] - EVEN}
        | {"text": percent(cell["win_rate"]) + "*" * cell.get("is_clear", False)}
        for cell in cells
    ]
    across = {"labelAngle": -30, "orient": "top"}
    place = {
        "x": category(rows, "versus", axis=across, sort=[*lead.ranked, _MEAN]),
        "y": category(rows, "system", sort=lead.ranked),
    }
    shade = number("lead", None, scale=shading(palette, -EVEN, EVEN), legend=None)
    layers = [
        mark("rect", place | {"color": shade}, stroke=palette.paper, strokeWidth=2, cornerRadius=4),
        mark("text", place | {"text": {"field": "text"}}),
    ]
    caption = (
        f"{lead.dimension.title} ({lead.label_of(lead.source)}): the row's win rate against the "
        "column. A star marks a clear preference."
    )
    return {
        "data": {"values": rows},
        "layer": layers,
        "width": {"step": 72},
        "height": {"step": 36},
        "title": {"text": caption, "orient": "bottom", "offset": 12},
    }
