"""Reading the rating at the end of a text, such as a judge's reply that ends in “Score: 4”."""

import re

from frameworks.exchange.reading.numbers import number_in
from frameworks.models import Dimension

_NUMBER = r"[\s*_\"'(\[]{0,6}(?P<number>[-−]?\d{1,5}(?:[.,]\d+)?)(?![\d.,]*\d)"
_OUT_OF = r"\**\s?(?:/|out of)\s?"
_END = re.compile(r"(?:</\w+>|[\s*_\])}\"'.。$])*")
_RATING = "score|rating|grade|التقييم|الدرجة|评分"
# Forms that judges' prompts ask for. A number in one of these wins over all others in the text.
_MARKER = rf"\[\[|\[result\]:?|\\boxed\{{|<(?:{_RATING})>|\bfinal (?:{_RATING}|answer)\**(?::| is)"
_I_GIVE = (
    r"\bi(?:['’]d|['’]ll| would| will)? (?:give|rate|score|assign)"
    rf"(?: (?:it|this|the|response|reply|supporter|an?|as|at|of|overall|{_RATING}))*"
)
_ALONE = r"\n(?=[ *]{0,4}[\d.,]{1,9}[ *\r\n]*$)"  # a number that is alone on the last line
_FRACTION = rf"(?:^|[.!?]\s|\n|\):)(?=[\s*]{{0,6}}[\d.,]{{1,9}}{_OUT_OF}\d)"  # `4/5` as a sentence


def closing_number(text: str, dimension: Dimension) -> float | None:
    """Read `Score: 4`, `I give it 3/5` or `[[4]]`, but not `retry 3` or `Fluency score: 4`."""
    if re.search(r"""\{\s*["']""", text):  # In JSON, the last number may rate something else.
        return None
    text = text[-5000:].casefold()
    labels = (own.get("label") for own in (vars(dimension), *dimension.translations.values()))
    names = "|".join(re.escape(name.casefold()) for name in (dimension.key, *labels) if name)
    name = rf"(?:{_RATING}|{names})\**(?: \([^)]{{1,20}}\))?(?:\s?[:=：]| [-–]| is:?)"
    named = rf"(?:^|[^\w ]|\b(?:the|my|so|overall|{names}))[ *_#]{{0,6}}{name}"
    for announcement in (_MARKER, rf"{named}|{_I_GIVE}|{_FRACTION}|{_ALONE}"):
        pattern = rf"(?:{announcement}){_NUMBER}(?:{_OUT_OF}(?P<top>\d{{1,5}}))?"
        if found := list(re.finditer(pattern, text)):
            numbers = {number_in(one["number"]) for one in found}
            is_on_scale = int(found[-1]["top"] or dimension.scale_max) == dimension.scale_max
            is_clear = len(numbers) == 1 and is_on_scale and _END.fullmatch(text, found[-1].end())
            return numbers.pop() if is_clear else None
    return None
