"""Reading the headers of an HTTPS proxy in front of Attune. With no proxy they are ignored."""

import ipaddress
import re
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import MiddlewareNotUsed
from django.http import HttpRequest, HttpResponse
from django.http.request import split_domain_port

from annotation_site import public_url

View = Callable[[HttpRequest], HttpResponse]

_PROXY_HEADERS = ("HTTP_X_FORWARDED_PROTO", "HTTP_X_FORWARDED_FOR", "HTTP_FORWARDED")
_IS_LOCAL = "attune.is_local"


def assume_https(get_response: View) -> View:
    """Middleware that treats a request as HTTPS unless the proxy says otherwise.

    This must run before SecurityMiddleware, which would otherwise redirect to HTTPS for ever behind
    a proxy that sends no X-Forwarded-Proto.
    """
    if not settings.ATTUNE_BEHIND_PROXY:
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponse:
        request.META[_IS_LOCAL] = _is_local(request)
        request.META.setdefault("HTTP_X_FORWARDED_PROTO", "https")
        return get_response(request)

    return middleware


def allow_local_http(get_response: View) -> View:
    """Keep http://127.0.0.1 working while the proxy or tunnel is off.

    This must run after SecurityMiddleware. On the way in, SecurityMiddleware still sees a local
    request as HTTPS, and does not redirect it. On the way out, it sees the request as HTTP, and
    adds no HSTS header.
    """
    if not settings.ATTUNE_BEHIND_PROXY:
        raise MiddlewareNotUsed

    def middleware(request: HttpRequest) -> HttpResponse:
        if not request.META[_IS_LOCAL]:
            return get_response(request)
        request.META["HTTP_X_FORWARDED_PROTO"] = "http"
        response = get_response(request)
        for cookie in response.cookies.values():
            cookie["secure"] = ""
        return response

    return middleware


def _is_local(request: HttpRequest) -> bool:
    """Whether the request's Host is a loopback address, and nothing suggests a proxy.

    A visitor can forge these headers. So use the result only to decide how their own cookies are
    sent, and never to grant access. The sender's IP address is not checked, because a proxy
    connects from loopback too.
    """
    host = request.META.get("HTTP_HOST", "")
    return (
        public_url.is_loopback(split_domain_port(host)[0])
        and settings.ATTUNE_PUBLIC_URL not in (f"https://{host}", request.META.get("HTTP_ORIGIN"))
        and not any(header in request.META for header in _PROXY_HEADERS)
    )


def client_address(request: HttpRequest) -> str | None:
    """Return the visitor's IP address.

    Behind a proxy, this is the last entry of X-Forwarded-For, which the proxy adds. Earlier entries
    are ignored, because the visitor could have made them up.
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
    # Reduce an IPv6 address to its /64 network. One subscriber has the whole network, and could
    # otherwise use a new address for each guess at a password.
    return str(address.ipv4_mapped or ipaddress.IPv6Address(int(address) >> 64 << 64))
