"""Template filters that format figures, and tags that link to the report's pages and files."""

from functools import lru_cache
from html import escape
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode

from django import template
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import mark_safe

from frameworks.admin.reports.gold_choice import lasting_choices
from frameworks.models import Conversation, Dimension, Study
from frameworks.studies.winners import in_words
from frameworks.wording import figure

if TYPE_CHECKING:
    from frameworks.reports.agreement.heatmap import Cell, Line
    from frameworks.reports.data.analysis import Analysis
    from frameworks.reports.output.display import Entry

register = template.Library()
register.filter(figure)


@register.filter
def percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.0%}"


@register.filter
def rating(value: float | None, dimension: Dimension | None = None) -> str:
    """Put a stored answer into words. Only a point of a scale can go without its dimension."""
    if value is None:
        return "N/A"
    return dimension.answers.in_words(value) if dimension else f"{round(value, 2):g}"


@register.simple_tag
def answer(value: float | None, dimension: Dimension, item: Conversation) -> str:
    """Put a stored answer into words as `rating` does, but name the winner of a pair."""
    return "N/A" if value is None else in_words(value, dimension, item)


@register.filter
def shade(value: float | None) -> str:
    """Name the CSS class that colours a figure between 0 and 1."""
    if value is None:
        return ""
    return (
        "shade-negative" if value < -0.005 else f"shade-{min(max(round(value * 100), 0) // 10, 9)}"
    )


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"


@register.filter
def pairs(mapping: dict[str, str]) -> list[tuple[str, str]]:
    """List a dict's items.

    A template cannot safely use `.items`, which returns the value of any key named "items".
    """
    return list(mapping.items())


@register.filter
def cells(entries: "list[Entry]", marks: list[str]) -> str:
    """Write a table row's cells as HTML. This is ten times faster than a loop in the template.

    The first cell names the row, and carries the footnote `marks` of the whole row.
    """
    name, *rest = entries
    written = [f'<th scope="row" class="text">{escape(name.text)}{_sup(", ".join(marks))}</th>']
    for one in rest:
        text = escape(one.text)
        if one.link:
            text = f'<a href="{escape(one.link)}">{text}</a>'
        below = "".join(f" <small>{escape(s)}</small>" for s in (one.words, one.interval) if s)
        classes = f"{'number' if one.is_number else 'text'} {one.tone}".strip()
        written.append(f'<td class="{classes}">{text}{_sup(one.marks)}{below}</td>')
    return mark_safe("".join(written))


def _sup(marks: str) -> str:
    label = '<span class="visually-hidden"> note </span>'
    return f"<sup>{label}{escape(marks)}</sup>" if marks else ""


@register.filter
def label_in(dimension: Dimension, study: Study) -> str:
    """Return the dimension's label. A closed study keeps the wording that it had when it closed."""
    return dimension.label if study.is_open else study.worded([dimension])[0].label


@register.simple_tag(takes_context=True)
def report_url(context: template.Context, name: str, *arguments: Any, **query: Any) -> str:
    """Build the URL of an admin page, keeping this page's `gold`, `gold_id` and `spacing`."""
    given = {key: value for key, value in query.items() if value not in ("", None)}
    encoded = urlencode(lasting_choices(context["request"]) | given, doseq=True)
    return "?".join(filter(None, [_path(name, arguments), encoded]))


@register.simple_tag(takes_context=True)
def cell_link(context: template.Context, analysis: "Analysis", line: "Line", cell: "Cell") -> str:
    """Write the `id` and `href` of the link from a heat map's cell to its conversations.

    A heat map can have a thousand cells, and a template is slow to look up so many attributes.
    """
    gold, dimension = analysis.gold_set, cell.dimension
    query: dict[str, Any] = {"gold": gold.name, "gold_id": gold.pk} if gold else {}
    if line.kind == "alpha":
        page, whose = "disagreements", f"all-{line.raters[0].pk}"
    else:
        page, whose = "cell", "-".join(str(rater.pk) if rater else "" for rater in line.pair)
        query["a"], query["b"] = line.names
    address = report_url(context, page, analysis.study.slug, **query, dimension=dimension.name)
    return format_html(
        'id="cell-{}-{}-{}" href="{}"', whose, dimension.pk, dimension.asked_of, address
    )


@register.simple_tag(takes_context=True)
def file_url(context: template.Context, kind: str, name: str, format: str, **query: Any) -> str:
    """Build the URL that downloads a table or chart, with the same `options` as this page."""
    options = (context.get("options") or {}) | query
    return report_url(context, f"{kind}_file", context["study"].slug, name, format, **options)


@register.simple_tag(takes_context=True)
def kept_inputs(context: template.Context, *names: str) -> str:
    """Write the named query parameters as hidden inputs, so that submitting a form keeps them."""
    fields = [item for item in lasting_choices(context["request"]).items() if item[0] in names]
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', fields)


@lru_cache(maxsize=256)
def _path(name: str, arguments: tuple[Any, ...]) -> str:
    """Reverse a route, with a cache, because every cell of a heat map links to the same route."""
    return reverse(f"admin:{name}", args=arguments)


@register.filter
def gap_position(gap: float) -> str:
    """Convert a gap in kappa between a rater and the panel to an x position in an SVG bar.

    The bar is 180 pixels wide and spans gaps from -0.6 to 0.3. Larger gaps are drawn at its ends.
    """
    return f"{min(max((gap + 0.6) * 200, 2), 178):.1f}"


@register.filter
def negated(value: float) -> float:
    return -value
