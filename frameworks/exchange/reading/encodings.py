"""Which encoding a text file is in."""

import codecs
import re
from collections.abc import Iterator
from itertools import pairwise

from frameworks.exchange.reading.file import File

# UTF-32's little-endian mark begins with UTF-16's, so it is tried first.
_MARKS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_LATIN = ("cp1252", "mac_roman", "cp1250")
_OTHERS = ["cp1256", "cp1251", "cp1253", "cp1255", "cp874", "cp932", "gb18030", "cp949", "big5"]
_ASK = ("encoding", "")


def encoding_of(file: File, given: str) -> tuple[str, bool]:
    """An encoding in which the whole file decodes, and whether it had to be guessed."""
    content = file.content
    encoding = given or _declared(content)
    try:
        content.decode(encoding)
    except UnicodeDecodeError as error:
        # Valid multi-byte sequences beside invalid ones mean damaged UTF-8, not a code page.
        lenient = content[:1_000_000].decode("utf-8", "replace")
        invalid = lenient.count("\ufffd")
        valid = len(re.findall(r"[^\x00-\x7f\ufffd]", lenient))
        if (
            encoding == "utf-8"
            and not given
            and valid < max(invalid, 1)
            and (guess := _guess(content))
        ):
            return guess, True
        line = content.count(b"\n", 0, error.start) + 1
        raise file.fault(
            f"this is not {encoding} text. Save the file as CSV UTF-8, or give --encoding.",
            f"line {line}",
            _ASK,
        ) from error
    except (LookupError, ValueError) as error:
        raise file.fault(f"there is no encoding called {given}.", asks=_ASK) from error
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding, False


def _declared(content: bytes) -> str:
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    head = content[:200]
    for zeros, encoding in ((head[1::2], "utf-16-le"), (head[::2], "utf-16-be")):
        if zeros.count(0) > len(head) / 4:
            return encoding
    return "utf-8"


def _guess(content: bytes) -> str | None:
    sample = b" ".join(
        re.findall(rb"[^\s,;\"]{0,20}[\x80-\xff][^\s,;\"]{0,60}", content[:2_000_000])
    )
    high = len(re.findall(rb"[\x80-\xff]", sample))
    # Latin scripts scatter their accents among plain letters; other scripts come in runs.
    if sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample))) <= high / 3:
        return min(_decodable(content, _LATIN), key=lambda e: _oddities(sample.decode(e)))

    from charset_normalizer import from_bytes

    best = from_bytes(sample, cp_isolation=list(_decodable(content, _OTHERS)) or ["ascii"]).best()
    return best.encoding if best else None


def _decodable(content: bytes, encodings: tuple[str, ...] | list[str]) -> Iterator[str]:
    for encoding in encodings:
        try:
            content.decode(encoding)
        except UnicodeDecodeError:
            continue
        yield encoding


def _oddities(text: str) -> int:
    """Capitals and symbols inside words, which is how a wrong code page shows."""
    return sum(
        before.islower() and (char.isupper() or not (char.isalpha() or char in "’‘”“»«…–—\xa0"))
        for before, char in pairwise(text)
        if not char.isascii()
    )
