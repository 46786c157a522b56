"""Reading the rating at the end of a text, such as a judge's reply that ends in “Score: 4”."""

import re
from collections.abc import Sequence

from frameworks.exchange.reading.numbers import number_in
from frameworks.models import Dimension

_NUMBER = r"[\s*_\"'(\[]{0,6}(?P<number>[-−]?\d{1,5}(?:[.,]\d+)?)(?![\d.,]*\d)"
_OUT_OF = r"\**\s?(?:/|out of)\s?"
_END = re.compile(r"(?:</\w+>|[\s*_\])}\"'.。$])*")
_RATING = "score|rating|grade|التقييم|الدرجة|评分"
# Markers that prompts ask an LLM judge to put before its rating, such as `[[` or `Final score:`.
# They are tried before any other way of announcing a rating.
_MARKER = rf"\[\[|\[result\]:?|\\boxed\{{|<(?:{_RATING})>|\bfinal (?:{_RATING}|answer)\**(?::| is)"
_I_GIVE = (
    r"\bi(?:['’]d|['’]ll| would| will)? (?:give|rate|score|assign)"
    rf"(?: (?:it|this|the|response|reply|supporter|an?|as|at|of|overall|{_RATING}))*"
)
# A number that is alone on the last line, under a finished sentence or a heading like `Score`.
_ALONE = rf"(?:[.!?。؟]|{_RATING})[\s*\"”)]{{0,6}}\n(?=[ *]{{0,4}}[\d.,]{{1,9}}[ *\r\n]*$)"
_FRACTION = rf"(?:^|[.!?]\s|\n|\):)(?=[\s*]{{0,6}}[\d.,]{{1,9}}{_OUT_OF}\d)"  # `4/5` as a sentence


def closing_number(text: str, dimension: Dimension, others: Sequence[Dimension]) -> float | None:
    """Return the rating of `dimension` that ends the text, or None if there is no clear one.

    `Score: 4`, `I give it 3/5` and `[[4]]` are ratings, but `retry 3` is not. A rating of one of
    the `others` dimensions is ignored.
    """
    if re.search(r"""\{\s*["']""", text):  # In JSON, the last number may rate something else.
        return None
    text, names = text[-5000:].casefold(), _names(dimension)
    # Give up if the text's last topic is another dimension. A dimension is a topic if it is named
    # at the start of a sentence, or anywhere in the last sentence.
    topic = rf"({_names(dimension, *others)})\b"
    topics = re.findall(rf"(?:^|[.!?\n])[\W\d]{{0,9}}{topic}(?!,)|\b{topic}(?=[^.\n]*+\W*$)", text)
    if topics and not re.fullmatch(names, "".join(topics[-1])):
        return None
    # Collect earlier ratings of this dimension, as in `Empathy is weak (1/5)`. They must equal the
    # closing number.
    verdict = rf"(?:[*:=\s]|{_RATING}){{1,9}}(?=n/a|\d++(?![-–]|\.[ \d]))|[^.\n\d]{{0,30}}(?=\d+/)"
    earlier = re.findall(rf"\b(?:{names})(?:{verdict})(n/a|\d+(?:,\d+)?)", text)
    name = rf"(?:{_RATING}|{names})\**(?: \([^)]{{1,20}}\))?(?:\s?[:=：]| [-–]| is:?)"
    named = rf"(?:^|[^\w ]|\b(?:the|my|so|overall|{names}))[ *_#]{{0,6}}{name}"
    for announcement in (_MARKER, rf"{named}|{_I_GIVE}|{_FRACTION}|{_ALONE}"):
        pattern = rf"(?:{announcement}){_NUMBER}(?:{_OUT_OF}(?P<top>\d{{1,5}}))?"
        if found := list(re.finditer(pattern, text)):
            numbers = set(map(number_in, [*earlier, *(one["number"] for one in found)]))
            is_on_scale = int(found[-1]["top"] or dimension.scale.high) == dimension.scale.high
            is_clear = len(numbers) == 1 and is_on_scale and _END.fullmatch(text, found[-1].end())
            return numbers.pop() if is_clear else None
    return None


def _names(*dimensions: Dimension) -> str:
    """Make a pattern for the dimensions' keys and labels, which tries the longest first."""
    found = [name for one in dimensions for name in (one.key, *one.in_each_language("label"))]
    return "|".join(re.escape(name.casefold()) for name in sorted(found, key=len, reverse=True))
