"""The full addresses of links that are sent to people, and who is able to open them."""

from dataclasses import dataclass
from urllib.parse import urlsplit

from django.conf import settings
from django.http import HttpRequest
from django.urls import reverse

from annotation_site import public_url

_MANUAL = "“Sharing the site” in `docs/operating.md`"


def link(token: str, request: HttpRequest | None = None) -> str:
    return absolute(reverse("join", args=[token]), request)


def local_link(token: str) -> str:
    return local_address() + reverse("join", args=[token])


def absolute(path: str, request: HttpRequest | None = None) -> str:
    return site_address(request) + path


def site_address(request: HttpRequest | None = None) -> str:
    """Return the scheme and host with which links begin."""
    return settings.ATTUNE_PUBLIC_URL or (address_of(request) if request else _direct_address())


def address_of(request: HttpRequest) -> str:
    return f"{request.scheme}://{request.get_host()}"


def local_address() -> str:
    """Return the site's address for a browser on the server's own computer.

    The loopback address is preferred, because the public address may be a tunnel that is off.
    """
    direct = _direct_address()
    return direct if listening_address() and is_loopback(direct) else site_address()


def is_loopback(address: str) -> bool:
    return public_url.is_loopback(urlsplit(address).hostname or "")


def _direct_address() -> str:
    listening = listening_address() or "http://127.0.0.1:8000"
    return listening.replace("//0.0.0.0:", "//127.0.0.1:").replace("//[::]:", "//[::1]:")


def listening_address() -> str:
    """Return the address at which `attune start` last listened, or "" if it has never run."""
    noted = settings.ATTUNE_HOME / "address"
    return noted.read_text().strip() if noted.exists() else ""


def note_address(address: str) -> None:
    """Remember where the server listens, so that links printed by other commands lead to it."""
    (settings.ATTUNE_HOME / "address").write_text(address)


@dataclass(frozen=True)
class Reach:
    """Who can open the site's links, and what an admin can do about that."""

    summary: str
    advice: str  # Markdown
    is_public: bool = False  # The address is an internet address, though it may not work.
    is_encrypted: bool = False

    def __str__(self) -> str:
        return f"{self.summary} {self.advice}"


def of_links(request: HttpRequest | None = None) -> Reach:
    """Say who can open the site's links.

    Attune cannot test whether it is reachable from outside. The answer is inferred from the site's
    address and from the options that the server was started with.
    """
    address = site_address(request)
    parts = urlsplit(address)
    is_encrypted = parts.scheme == "https"
    is_public = not public_url.is_private(parts.hostname or "")
    # Test the configured address as well as the request's. If no public URL is set and the server
    # listens on loopback, links count as local whatever host the request names.
    if is_loopback(address) or is_loopback(site_address()):
        return Reach(
            "Links work only on this computer.",
            "To let others in, start Attune with `--public-url` before you make their links. "
            f"{_MANUAL} explains how.",
        )
    if not is_encrypted and (advice := _why_not_listening(parts.port or 80)):
        return Reach(f"Others may not be able to open links to {address}.", advice, is_public)

    unchecked = "Attune has not checked that others can reach it"
    if request and address_of(request) == address:
        unchecked = f"You are using that address now, but {unchecked}"
    if not is_public:
        return Reach(
            f"Links work only on this network{'' if is_encrypted else ', unencrypted'}.",
            f"They begin with {address}. {unchecked}, so try it on another computer. "
            f"For people elsewhere, see {_MANUAL}.",
            is_encrypted=is_encrypted,
        )
    try_it = f"{unchecked}, so try it on a phone with Wi-Fi off."
    if is_encrypted:
        return Reach(
            f"Links use the public address {address}.",
            f"{try_it} If that fails, see “If others cannot open it” in `docs/deploying.md`.",
            is_public=True,
            is_encrypted=True,
        )
    return Reach(
        f"Links use {address}, which is unencrypted.",
        f"{try_it} Passwords and conversations can be read on the way. For HTTPS, see {_MANUAL}.",
        is_public=True,
    )


def _why_not_listening(port: int) -> str:
    """Say why other computers cannot reach the server on `port`, or return "" if they may.

    This is for plain HTTP addresses, which usually lead straight to the server, with no proxy.
    """
    listening = urlsplit(listening_address())
    if not listening.hostname:
        return ""
    if public_url.is_loopback(listening.hostname):
        return (
            "Attune was last started for this computer only. Unless a proxy passes requests on, "
            "start it with `--host 0.0.0.0`."
        )
    if listening.port != port:
        return (
            f"Attune was last started on port {listening.port}. Unless a proxy passes requests on, "
            f"start it with a `--public-url` that ends in `:{listening.port}`."
        )
    return ""
