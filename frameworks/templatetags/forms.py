"""The tag that every POST form includes."""

import secrets

from django import template
from django.template import Context
from django.utils.html import format_html_join
from django.utils.safestring import SafeString

register = template.Library()


@register.simple_tag(takes_context=True)
def form_guard(context: Context) -> SafeString:
    """The hidden fields of every POST form: against forgery, a double click and an old tab.

    `forms.repeats` reads `form_id`, and `admin.forms.Form` reads `shown_values`.
    """
    fields = {
        "csrfmiddlewaretoken": context.get("csrf_token"),
        "form_id": secrets.token_urlsafe(16),
        "shown_values": getattr(context.get("form"), "shown_values", ""),
    }
    given = ((name, value) for name, value in fields.items() if value)
    return format_html_join("", '<input type="hidden" name="{}" value="{}">', given)
