"""Normalising texts before a metric compares them, so that trivial differences do not count.

Without this, an Arabic reply with diacritics gets a BLEU of 0 against the same words without.
"""

import re
import unicodedata

# Change the signature whenever `normalised` changes, so that stored measurements are redone.
SIGNATURE = "norm:nfkc,arabic-diacritics,tatweel,invisible,punctuation"

_DROPPED = re.compile(
    "[\u0610-\u061a\u064b-\u065f\u0670\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed"  # Arabic diacritics
    "\u0640"  # tatweel
    "\u00ad\u061c\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufe00-\ufe0f\ufeff]"  # invisible
)
_REPLACED = {
    **dict(zip("،؛؟۔٪٫٬。、", ",;?.%.,.,", strict=True)),
    **dict.fromkeys("“”„«»", '"'),
    **dict.fromkeys("‘’ʼ", "'"),
    **dict.fromkeys("‐‒–—―−", "-"),
    "\N{ARABIC LETTER ALEF WASLA}": "\N{ARABIC LETTER ALEF}",
}
_REPLACEABLE = re.compile("|".join(_REPLACED))


def normalised(text: str) -> str:
    # NFKC comes first: it joins a separately typed hamza to its letter, before marks are dropped.
    text = _DROPPED.sub("", unicodedata.normalize("NFKC", text))
    return " ".join(_REPLACEABLE.sub(lambda found: _REPLACED[found[0]], text).split())
