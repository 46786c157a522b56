"""How numbers look on a page."""

from django import template

register = template.Library()


@register.filter
def figure(value: float | None, digits: int = 2) -> str:
    return "–" if value is None else f"{value:z.{digits}f}".replace("-", "−")


@register.filter
def rating(value: float | None) -> str:
    return "N/A" if value is None else f"{round(value, 2):g}"


@register.filter
def shade(value: float | None) -> str:
    """The class that colours a figure between 0 and 1."""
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
    """`mapping.items` in a template would find a user's own field called "items" first."""
    return list(mapping.items())
