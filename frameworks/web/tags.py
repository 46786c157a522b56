"""Template tags for every page: a form's hidden fields, Markdown, and the text of turns."""

import re
import secrets
from functools import cache
from typing import TYPE_CHECKING, Any

from django import template
from django.template import Context
from django.template.base import Parser, Token
from django.templatetags.i18n import do_translate
from django.utils.html import escape, format_html_join
from django.utils.safestring import SafeString
from django.utils.translation import get_language

from frameworks.models import Dimension, Example, Role
from frameworks.models.conversation import SideBySide
from frameworks.models.sides import is_swapped_for_all

if TYPE_CHECKING:
    from markdown_it import MarkdownIt


register = template.Library()
register.filter("conditions_among", Dimension.conditions)

# An example of one turn shows only the turns that lead up to it, if its conversation is long.
_MOST_TURNS_IN_FULL, _TURNS_BEFORE = 20, 6

# Each of these Markdown blocks takes its direction from its own text, which may be Arabic.
_BLOCKS = {"paragraph_open", "heading_open", "bullet_list_open", "ordered_list_open", "table_open"}


@register.tag
def translate(parser: Parser, token: Token) -> template.Node:
    """Do what Django's `{% translate %}` does, but look a fixed sentence up once a language."""
    node = do_translate(parser, token)
    is_fixed = re.fullmatch(r"""translate ("[^"]*"|'[^']*')""", token.contents)
    return _FixedSentence(node) if is_fixed else node


class _FixedSentence(template.Node):
    def __init__(self, node: template.Node) -> None:
        self._node = node
        self._by_language: dict[str, str] = {}

    def render(self, context: Context) -> str:
        if (language := get_language()) not in self._by_language:
            self._by_language[language] = self._node.render(context)
        return self._by_language[language]


@register.simple_tag(takes_context=True)
def form_guard(context: Context) -> SafeString:
    """Render the hidden fields that guard a form against forgery, a double click and an old tab.

    `web.double_submit` reads `form_id`, and `admin.forms.Form` reads `shown_values`.
    """
    fields = {
        "csrfmiddlewaretoken": context.get("csrf_token"),
        "form_id": secrets.token_urlsafe(16),
        "shown_values": getattr(context.get("form"), "shown_values", ""),
    }
    given = ((name, value) for name, value in fields.items() if value)
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', given)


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

    class Markdown(MarkdownIt):
        def validateLink(self, url: str) -> bool:
            """Refuse `data:` addresses too, which markdown-it allows for the sake of images."""
            return super().validateLink(url) and not url.strip().lower().startswith("data:")

    # Images are off, because loading one would tell another site who is reading.
    return Markdown("js-default", {"html": False, "breaks": True}).disable("image")


@register.filter
def exactly(text: str) -> SafeString:
    """Escape a text so that every character reaches the page.

    A browser drops carriage returns and NULs as it parses, which would shift a quote's offsets.
    """
    return SafeString(escape(text).replace("\r", "&#13;").replace("\0", "\ufffd"))


@register.filter
def rated_words(example: Example) -> str:
    """Return what is said in an example's rated turn, or by the supporter in a whole example."""
    if example["turn"]:
        return "".join(turn["text"] for turn in example["turns"][example["turn"] - 1 :][:1])
    return " … ".join(turn["text"] for turn in example["turns"] if turn["role"] == Role.SUPPORTER)


@register.simple_tag
def example_pair(example: Example, dimension: Dimension) -> tuple[SideBySide, str]:
    """Return a pair's example as raters see it: its two sides, and its gold as A, a tie or B."""
    first, second = example["turns"], example["versus_turns"]
    is_swapped = is_swapped_for_all(first, second)
    pair = SideBySide.of(second, first) if is_swapped else SideBySide.of(first, second)
    return pair, dimension.seen(is_swapped).answers.in_words(example["value"])


@register.filter
def excerpt(example: Example) -> list[dict[str, Any]]:
    """Return the turns to show of an example, each with its `number` in the conversation."""
    turns = [turn | {"number": number} for number, turn in enumerate(example["turns"], 1)]
    if example["turn"] and len(turns) > _MOST_TURNS_IN_FULL:
        return turns[: example["turn"]][-_TURNS_BEFORE - 1 :]
    return turns
