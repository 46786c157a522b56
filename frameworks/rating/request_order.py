"""The order of a rating page's requests, since one that timed out can arrive after later ones.

Each page has a random name and counts its requests. A request says `name:count`, after those of
any earlier pages whose unsent answers it has taken over. A submission keeps the highest count of
each page, with the page that wrote last at the end.
"""

PATTERN = r"^([0-9a-z]{1,20}:[0-9]{1,9}( |\Z)){1,20}\Z"
_MOST_PAGES = 20


def is_late(request: str, stored: str) -> bool:
    """Whether this request, or a later one from its page, is already stored."""
    own = _counts(request.rpartition(" ")[2])
    return any(count <= _counts(stored).get(page, -1) for page, count in own.items())


def follows_own(request: str, stored: str) -> bool:
    """Whether the last write came from this page, which may never have had the reply."""
    last = _counts(stored.rpartition(" ")[2])
    return any(count <= _counts(request).get(page, -1) for page, count in last.items())


def added(request: str, stored: str) -> str:
    """Return the stored counts with this request's added."""
    counts = _counts(stored)
    for page, count in _counts(request or "unnamed:0").items():
        counts[page] = max(count, counts.pop(page, 0))
    return " ".join(f"{page}:{count}" for page, count in list(counts.items())[-_MOST_PAGES:])


def _counts(text: str) -> dict[str, int]:
    return {page: int(count) for page, count in (one.split(":") for one in text.split())}
