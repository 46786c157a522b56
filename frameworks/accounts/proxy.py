"""Reading the headers of an HTTPS proxy in front of Attune. Without one, they are ignored."""

import ipaddress
import re
from collections.abc import Callable
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]


def server_options() -> dict[str, Any]:
    """Return options that stop waitress from removing the proxy's headers."""
    return {"clear_untrusted_proxy_headers": not settings.ATTUNE_BEHIND_PROXY}


def middleware(get_response: View) -> View:
    def forwarded(request: HttpRequest) -> HttpResponse:
        # Behind a proxy that does not say, a redirect to HTTPS would come back here for ever.
        request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        return get_response(request)

    return forwarded


def client_address(request: HttpRequest) -> str | None:
    """Return the visitor's IP address.

    The proxy adds the last entry of X-Forwarded-For. The visitor could have made up earlier ones.
    """
    forwarded = request.META.get("HTTP_X_FORWARDED_FOR", "") if settings.ATTUNE_BEHIND_PROXY else ""
    return _address(forwarded.rpartition(",")[2]) or _address(request.META.get("REMOTE_ADDR", ""))


def _address(text: str) -> str | None:
    without_port = re.sub(r"^(?:\[(.*)\](?::\d+)?|([\d.]+):\d+)$", r"\1\2", text.strip())
    try:
        address = ipaddress.ip_address(without_port)
    except ValueError:
        return None
    if isinstance(address, ipaddress.IPv4Address):
        return str(address)
    # One subscriber has a whole /64, and could take a new address from it for each guess.
    return str(address.ipv4_mapped or ipaddress.IPv6Address(int(address) >> 64 << 64))
