"""Reading the model endpoints from ATTUNE_HOME/endpoints.toml. Attune sends text to no others."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings

from frameworks.refusal import Refusal
from frameworks.studies.toml_files import MOST_BYTES, parsed_file
from frameworks.wording import listed, quoted

_TYPES = {
    "base_url": (str,),
    "api_key_env": (str,),
    "api_key_header": (str,),
    "concurrency": (int,),
    "timeout": (int, float),
    "check_truncation": (bool,),
    "currency": (str,),
    "prices": (dict,),
}


@dataclass(frozen=True)
class Endpoint:
    name: str
    base_url: str
    api_key_env: str = ""
    api_key_header: str = ""
    concurrency: int = 4
    timeout: float = 120
    check_truncation: bool = True
    currency: str = "USD"
    # By model, the price of a million tokens of `input` and of `output`.
    prices: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).hostname or ""

    def estimate(self, model: str, tokens_in: int, tokens_out: int) -> str:
        """Describe the tokens and their price, rounded because each model counts differently."""
        sent, back = (int(float(f"{n:.2g}")) for n in (tokens_in, tokens_out))
        tokens = f"about {sent:,} tokens in and {back:,} out, and more if the model reasons first."
        if (each := self.prices.get(model)) is None:
            return f"{tokens} The endpoint has no price for {model}." if self.prices else tokens
        price = (tokens_in * each["input"] + tokens_out * each["output"]) / 1_000_000
        amount = f"about {float(f'{price:.2g}'):,.2f}" if price >= 0.01 else "under 0.01"
        return f"{tokens} That costs {amount} {self.currency}."

    def key(self) -> str:
        """Read the API key from the environment. Return "" if the endpoint needs no key."""
        if not self.api_key_env:
            return ""
        key = os.environ.get(self.api_key_env, "").strip()
        if not re.fullmatch(r"[!-~]+", key):
            fault = "holds characters that no key has" if key else "is not set"
            raise Refusal(
                f"The endpoint {self.name} takes its key from the variable {self.api_key_env}, "
                f"which {fault}. Set it where Attune runs, and start Attune again."
            )
        return key

    def key_headers(self) -> dict[str, str]:
        """Return the headers that carry the API key.

        By default these are both OpenAI's `Authorization` and Azure's `api-key`.
        """
        key = self.key()
        bearer = {"Authorization": f"Bearer {key or 'none'}"}
        if not key or self.api_key_header.lower() == "authorization":
            return bearer
        return {self.api_key_header: key} if self.api_key_header else bearer | {"api-key": key}


def path() -> Path:
    return settings.ATTUNE_HOME / "endpoints.toml"


def endpoints() -> dict[str, Endpoint]:
    return {name: _endpoint(name, table) for name, table in tables_in(path()).items()}


def tables_in(file: Path) -> dict[str, Any]:
    """Read one of the operator's TOML files, which need not exist."""
    try:
        with file.open("rb") as stream:
            return parsed_file(str(file), stream.read(MOST_BYTES + 1), dict)
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise Refusal(f"{file} cannot be read: {error.strerror}.") from error


def named(name: str) -> Endpoint:
    known = endpoints()
    if name not in known:
        hint = f"It has {listed(known)}." if known else "Add a table [NAME] with a base_url there."
        raise Refusal(f"There is no endpoint {quoted(name)} in {path()}. {hint}")
    return known[name]


def check_model_name(name: str) -> None:
    if not (0 < len(name) <= 200 and name.isprintable()):
        raise Refusal("A model's name is one line of 1 to 200 characters.")


def _endpoint(name: str, table: Any) -> Endpoint:
    """Read one table of the file. A refusal never quotes a value, which might be an API key."""

    def refusal(fault: str) -> Refusal:
        return Refusal(f"In {path()}, {quoted(name)} {fault}.")

    if not isinstance(table, dict) or "base_url" not in table or len(name) > 100:
        raise refusal("must be a table with a short name and a base_url")
    for entry, value in table.items():
        if entry == "api_key":
            raise refusal("holds a key. Put it in a variable, and name that in api_key_env")
        if type(value) not in _TYPES.get(entry, ()):
            raise refusal(f"cannot take that as {quoted(entry)}. It takes {listed(_TYPES)}")
    endpoint = Endpoint(name, **table)
    if not _is_plain_address(endpoint.base_url):
        raise refusal("needs a base_url like https://host/v1, with no password or query")
    if not re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)?", endpoint.api_key_env):
        raise refusal("must give the name of a variable as api_key_env, not the key itself")
    if not re.fullmatch(r"[A-Za-z0-9_-]*", endpoint.api_key_header):
        raise refusal("must give only the name of a header as api_key_header")
    if not (1 <= endpoint.concurrency <= 64 and 0 < endpoint.timeout <= 3600):
        raise refusal("needs a concurrency from 1 to 64, and a timeout of up to 3600 seconds")
    if not all(map(_is_price, endpoint.prices.values())):
        raise refusal(
            'needs each price as "MODEL" = { input = 2.5, output = 10 }, for a million tokens, '
            "with the model's name in quotation marks"
        )
    return endpoint


def _is_price(price: Any) -> bool:
    return (
        isinstance(price, dict)
        and price.keys() == {"input", "output"}
        and all(type(one) in (int, float) and 0 <= one < 1e9 for one in price.values())
    )


def _is_plain_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        is_web = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return is_web and "@" not in parts.netloc and not re.search(r"[?#\s]", url)
