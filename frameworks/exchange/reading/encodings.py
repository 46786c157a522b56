"""Decoding a file as UTF-8, by its byte-order mark, or in an encoding that the user names."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice

import webencodings

from frameworks.exchange.reading.file import PIECE, File
from frameworks.wording import quoted

# The encodings that spreadsheet programs save in, each with its label in the upload form.
ENCODING_CHOICES = {
    "": "Unicode, such as UTF-8",
    "cp1252": "Western European, Windows",
    "mac_roman": "Western European, Mac",
    "cp1250": "Central European",
    "cp1254": "Turkish",
    "cp1257": "Baltic",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp874": "Thai",
    "cp932": "Japanese",
    "cp949": "Korean",
    "gb18030": "Chinese, simplified",
    "big5": "Chinese, traditional",
    "utf-16-le": "UTF-16 without a byte-order mark",
}
_ASK = ("encoding", "")
_UNREADABLE = "\udfff"  # Replaces bytes that cannot be decoded. No real text has this character.
codecs.register_error("mark", lambda error: (_UNREADABLE, error.end))


def in_utf_8(file: File, given: str) -> tuple[File, str]:
    """Return the file in UTF-8, and a note that shows how the given encoding reads one line.

    A Unicode file is read as Unicode whatever encoding is given, so that an encoding which was
    meant for another file cannot garble the text.
    """
    try:
        "".encode(given or "utf-8")  # This also refuses a codec that is not for text, such as hex.
    except (LookupError, ValueError) as error:
        # Try the names that browsers know and Python does not, such as windows-874 for cp874.
        if (known := webencodings.lookup(given)) and known.codec_info.name != given:
            return in_utf_8(file, known.codec_info.name)
        raise file.fault(f"there is no encoding called {given}.", asks=_ASK) from error
    name, unread = _first_fault(file, "utf-8")
    may_be_other = unread or file.content.isascii()  # ISO-2022-JP is written in ASCII.
    name, fault = _first_fault(file, given) if given and may_be_other else (name, unread)
    lines = io.TextIOWrapper(io.BytesIO(file.content), "latin-1")
    if fault and not given and not all(map(str.isascii, islice(lines, fault - 1))):
        raise file.fault(
            f"this is not {name} text, but the lines above are, so it seems damaged. Correct it. "
            "Give --encoding only if the whole file has another encoding.",
            f"line {fault}",
        )
    if fault:
        raise file.fault(
            f"this is not {name} text, so the file has another encoding or is damaged here. "
            "Correct it, or give --encoding NAME, such as cp1252 for Western European.",
            f"line {fault}",
            _ASK,
        )
    if name != "utf-8":
        texts = (text.encode(errors="replace") for text in _decoded(file, name)[0])
        file = File(file.name, b"".join(texts))
    if not unread:
        return file, "" if given in ("", name) else f"It is in {name}, and needs no --encoding."
    line = next(islice(file.text(), unread - 1, None), "")
    start = accent.start() if (accent := re.search(r"[^\x00-\x7f]", line)) else 0
    shown = quoted(line[max(start - 20, 0) : start + 100])
    return file, f"In {name}, line {unread} reads {shown}. If that is wrong, change --encoding."


def _decoded(file: File, encoding: str) -> tuple[Iterator[str], str]:
    """Decode a piece at a time. A byte-order mark overrules the encoding, and is removed."""
    pieces = iter(partial(io.BytesIO(file.content).read, PIECE), b"")
    # webencodings does not know UTF-32, and would take its byte-order mark for UTF-16's.
    if file.content.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return codecs.iterdecode(pieces, "utf-32", "mark"), "utf-32"
    fallback = webencodings.Encoding(encoding, codecs.lookup(encoding))
    texts, used = webencodings.iter_decode(pieces, fallback, "mark")
    return texts, used.name


def _first_fault(file: File, encoding: str) -> tuple[str, int]:
    """Return the name of the encoding used, and the number of the first line it cannot decode.

    The number is 0 if the whole file can be decoded.
    """
    feeds = returns = 0
    try:
        texts, name = _decoded(file, encoding)
        for text in texts:
            # UTF-16 without a byte-order mark can be valid UTF-8, with a NUL beside each letter.
            if not feeds + returns and "\0" in text[:2]:
                return name, 1
            good, mark, _ = text.partition(_UNREADABLE)
            feeds, returns = feeds + good.count("\n"), returns + good.count("\r")
            if mark:
                return name, max(feeds, returns) + 1
    except UnicodeError:  # A codec that needs a byte-order mark has found none.
        return encoding, 1
    return name, 0
