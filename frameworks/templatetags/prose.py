"""Showing a study's guidelines and consent text, which are Markdown."""

from functools import cache
from typing import TYPE_CHECKING

from django import template
from django.utils.safestring import SafeString

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

register = template.Library()

_BLOCKS = {"paragraph_open", "heading_open", "bullet_list_open", "ordered_list_open", "table_open"}


@register.filter
def markdown(text: str) -> SafeString:
    """Render Markdown. HTML in it stays text, and links that would run a script are dropped."""
    parser = _parser()
    tokens = parser.parse(text)
    for token in tokens:
        if token.tag[:1] == "h" and token.tag[1:].isdigit():  # The page has its own h1 and h2.
            token.tag = f"h{min(max(int(token.tag[1]) + 1, 3), 6)}"
        if token.type in _BLOCKS:
            token.attrSet("dir", "auto")
        token.attrs.pop("style", None)
    return SafeString(parser.renderer.render(tokens, parser.options, {}))


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """markdown-it allows `data:` addresses for the sake of images."""
            return super().validateLink(url) and not url.strip().lower().startswith("data:")

    # An image would tell another site who is reading.
    return Parser("js-default", {"html": False, "breaks": True}).disable("image")
