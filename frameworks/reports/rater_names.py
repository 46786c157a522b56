"""Lists raters by name in a caption or a sentence."""

import re
from collections.abc import Iterable

from frameworks.models import Rater
from frameworks.wording import counted, listed

# As crowd platforms give them: a long run of letters and digits, or a UUID.
_LONG_ID = re.compile(r"(?=.*\d)[0-9A-Z]{13,}|(?i:(?=.*\d)[0-9a-z]{20,}|[0-9a-f-]{32,})")


def raters_listed(raters: Iterable[Rater], most: int = 12) -> str:
    """List the raters as "a, b and 3 more". Raters whose name is a long id are only counted."""
    everyone = [rater.name for rater in raters]
    names = [name for name in everyone if not _LONG_ID.fullmatch(name)][:most]
    if rest := len(everyone) - len(names):
        names.append(f"{rest:,} more" if names else counted(rest, "rater"))
    return listed(names, most + 1)
