"""The address at which other people open the site, and the settings that follow from it."""

import ipaddress
import os
import re
import sys
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

FILE = "public_url"  # The file in the data folder that remembers the address.

_DEFAULT_PORTS = {"http": 80, "https": 443}
# Public DNS does not answer for these: RFC 6762, RFC 8375, and ICANN's reserved .internal.
_PRIVATE_ENDINGS = (".local", ".home.arpa", ".internal")
_EXAMPLE = "Write it like https://attune.example.org or http://lab-pc:8000."


def configured(home: Path) -> str:
    """Return the address in the environment, or else the remembered one, or else an empty text."""
    return from_environment() or _remembered(home / FILE)


def from_environment() -> str:
    typed = os.environ.get("ATTUNE_PUBLIC_URL", "").strip()
    try:
        return typed and clean(typed)
    except ValueError as error:
        sys.exit(f"ATTUNE_PUBLIC_URL cannot be “{typed}”. {error}")


def _remembered(path: Path) -> str:
    try:
        return clean(path.read_text("utf-8-sig")) if path.exists() else ""
    except (OSError, ValueError):
        sys.exit(f"Attune cannot read an address from {path}. Delete that file to forget it.")


def clean(typed: str) -> str:
    """Return the address as a browser writes it in `Origin`, or raise a ValueError that says why.

    Django compares `Origin` with the address letter by letter, so a capital or `:443` would matter.
    """
    typed = typed.strip()
    has_scheme = "://" in typed
    try:
        parts = urlsplit(typed if has_scheme else f"https://{typed}")
        name, port = (parts.hostname or "").removesuffix("."), parts.port
    except ValueError:
        raise ValueError(f"Its name or port is not valid. {_EXAMPLE}") from None
    if parts.scheme not in _DEFAULT_PORTS or not name or port == 0 or "@" in parts.netloc:
        raise ValueError(_EXAMPLE)
    host = _host(name)
    if not has_scheme and (port or _ip(name) or is_private(name)):
        raise ValueError(
            "Begin it with https:// if a proxy or tunnel encrypts it, and otherwise with http://."
        )
    url = f"{parts.scheme}://{host}"
    if port not in (None, _DEFAULT_PORTS[parts.scheme]):
        url += f":{port}"
    if parts.path.strip("/") or parts.query or parts.fragment:
        raise ValueError(f"Attune needs an address to itself, with no path, such as {url}.")
    return url


def _host(name: str) -> str:
    if address := _ip(name):
        if address.is_unspecified:
            raise ValueError(f"Nobody can open {name}. Give the name that others know it by.")
        return f"[{address}]" if address.version == 6 else str(address)
    if not re.fullmatch(r"([a-z0-9-]+\.)*[a-z0-9-]*[a-z][a-z0-9-]*", name):
        raise ValueError(
            "Its name must be an IP address, or be made of a to z, digits, hyphens and dots. "
            "Give a name with other letters in its xn-- form."
        )
    return name


def _ip(name: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(name)
    except ValueError:
        return None


def is_loopback(name: str) -> bool:
    """Tell whether a host's name or IP address means “this computer”."""
    address = _ip(name.strip("[]"))
    return address.is_loopback if address else name.rpartition(".")[2] == "localhost"


def is_private(name: str) -> bool:
    """Tell whether a host's name or IP address has no meaning on the internet."""
    if address := _ip(name):
        return not address.is_global
    return "." not in name or name.endswith(_PRIVATE_ENDINGS) or is_loopback(name)


def django_settings(url: str, hsts_days: int) -> dict[str, Any]:
    """Return every setting that depends on the address, so that `start` can replace them all."""
    parts = urlsplit(url)
    hosts = [_host(parts.hostname)] if parts.hostname else []
    # Attune itself speaks only HTTP, so an HTTPS address means that a proxy is in front of it.
    is_https = parts.scheme == "https"
    return {
        "ATTUNE_PUBLIC_URL": url,
        "ATTUNE_BEHIND_PROXY": is_https,
        "ALLOWED_HOSTS": ["127.0.0.1", "localhost", "[::1]", *hosts],
        "CSRF_TRUSTED_ORIGINS": [url] if url else [],
        "CSRF_COOKIE_SECURE": is_https,
        "SESSION_COOKIE_SECURE": is_https,
        "SECURE_PROXY_SSL_HEADER": ("HTTP_X_FORWARDED_PROTO", "https") if is_https else None,
        "SECURE_SSL_REDIRECT": is_https,
        "SECURE_SSL_HOST": parts.netloc if is_https else None,
        "SECURE_HSTS_SECONDS": hsts_days * 24 * 3600 if is_https else 0,
    }
