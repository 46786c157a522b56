"""Building the full addresses of links that are sent to people."""

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

LOCAL_ONLY = (
    "This link works only on this computer. To share the site, set ATTUNE_PUBLIC_URL to the "
    "address that others will use, and start Attune with --host 0.0.0.0 or behind a proxy."
)


def link(token: str, request: HttpRequest | None = None) -> str:
    return absolute(reverse("join", args=[token]), request)


def absolute(path: str, request: HttpRequest | None = None) -> str:
    if request and not settings.ATTUNE_PUBLIC_URL:
        return request.build_absolute_uri(path)
    return site_address() + path


def site_address() -> str:
    if settings.ATTUNE_PUBLIC_URL:
        return settings.ATTUNE_PUBLIC_URL
    noted = settings.ATTUNE_HOME / "address"
    return noted.read_text().strip() if noted.exists() else "http://127.0.0.1:8000"


def note_address(address: str) -> None:
    """Remember where the server listens, so that links printed by other commands lead to it."""
    (settings.ATTUNE_HOME / "address").write_text(address)
