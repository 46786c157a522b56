"""Fields: the values by which a study's conversations can be grouped or compared.

A field comes from the conversations' metadata, or from participants' answers to a questionnaire.
`systems` has the two fields with a meaning of their own: a reply's system, and its context.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain

from django.db.models import QuerySet

from frameworks.models import Conversation, Study, match_key
from frameworks.models.conversation import ConversationQuerySet
from frameworks.studies.questionnaires.responses import answer_fields

Values = dict[int, str]  # by the conversation's primary key
Fields = dict[str, Values]

MOST_GROUPS = 50
WORDS = "supporter_words"
# The usual names of a field that identifies the participant, without case or punctuation. The first
# name that a study has is used.
PARTICIPANT_NAMES = (
    "participantid participant userid seekerid subjectid personid prolificpid pid "
    "clientid patientid"
)
# A replication package without texts puts what reports read from them into this metadata. It forms
# no groups, because the original study had no such fields.
CONTEXT_OF_TEXT, WORDS_OF_TEXT = STAND_INS = "text.context", "text.supporter_words"
LEFT_OUT = "(left out)"  # Such a package has this in place of a comment or a reason.
# A numeric field with more distinct values than this is treated as a quantity, not as categories.
_FEW_NUMBERS = 10
_MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "."}
_DECIMAL_COMMA = re.compile(r"[-+]?\d+,\d+")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


def read_fields(study: Study, conversations: ConversationQuerySet | None = None) -> Fields:
    """Read the fields of these items, or of all the study's.

    A pair has each field on which its two conversations agree, such as their context's topic.
    """
    chosen = study.items if conversations is None else conversations
    if not study.has_pairs:
        return _read(study, chosen)
    pairs = chosen.order_by("position").pair_rows()
    shared = {
        name: {pk: own[a] for pk, a, b in pairs if a in own and own[a] == own.get(b)}
        for name, own in fields_of_singles(study).items()
    }
    return {name: values for name, values in shared.items() if values}


def fields_of_singles(study: Study) -> Fields:
    """Read the fields of the conversations proper, also in a study that rates pairs."""
    return _read(study, study.conversations.singles())


def _read(study: Study, chosen: QuerySet[Conversation]) -> Fields:
    fields: Fields = {}
    metadata = chosen.order_by("position").values_list("pk", "metadata").iterator()
    for pk, own in chain(metadata, answer_fields(study, chosen) if study.has_chats else ()):
        for name, value in own.items():
            fields.setdefault(name, {})[pk] = value
    return {name: values for name, values in fields.items() if name not in STAND_INS}


def with_usual_names(fields: Fields, usual: str) -> Iterator[tuple[str, Values]]:
    """Yield the name and values of each field named in `usual`, in the order of those names.

    `usual` is a space-separated list, such as "contextid promptid". Case and punctuation are
    ignored, so the columns `Context ID` and `context_id` are merged into one field.
    """
    for names in _named_as_usual(tuple(fields), usual):
        names = sorted(names)
        yield names[0], {pk: match_key(v) for n in names for pk, v in fields[n].items() if v}


def usual_names(fields: Fields, usual: str) -> list[str]:
    """List the names that `with_usual_names` yields, without reading their values."""
    return [min(names) for names in _named_as_usual(tuple(fields), usual)]


def usual_value(metadata: Mapping[str, str], usual: str) -> str:
    """Look up each name in `usual` in the metadata, and return the first value found, or "".

    `usual` is a space-separated list. The case and punctuation of the metadata's keys are ignored.
    """
    for names in _named_as_usual(tuple(metadata), usual):
        for name in reversed(names):
            if value := metadata[name]:
                return value
    return ""


@lru_cache(maxsize=1024)
def _named_as_usual(names: tuple[str, ...], usual: str) -> list[list[str]]:
    """Return the spellings among `names` of each name in `usual` that has any."""
    bare = {name: re.sub(r"[\W_]", "", name.casefold()) for name in names}
    each = ([name for name in names if bare[name] == wanted] for wanted in usual.split())
    return list(filter(None, each))


def group_key(value: str) -> str:
    """Normalise a value, so that different spellings of it fall into the same group.

    `Jais` and `jais ` are one group, but `gpt-4.1` and `gpt-41` are two.
    """
    return unicodedata.normalize("NFKC", value).casefold().strip().rstrip(" .")


def numbers_in(texts: set[str], few: int = _FEW_NUMBERS) -> dict[str, float]:
    """Parse each text as a number, skipping marks of a missing value such as "NA".

    Return an empty dict if any other text is not a number, or if there are only `few` numbers or
    fewer.
    """
    given = [text for text in texts if text.strip().casefold() not in _MISSING]
    if len(given) <= few:
        return {}
    with_comma = [text.strip() for text in given if "," in text]
    # Read "1,5" as 1.5, unless the commas could all be thousands separators, as in "1,500", or some
    # text has a decimal point.
    is_decimal_mark = all(map(_DECIMAL_COMMA.fullmatch, with_comma)) and not (
        all(map(_THOUSANDS.fullmatch, with_comma)) or any("." in text for text in given)
    )
    if any("_" in text for text in given):  # Python would read the id 3_12 as 312.
        return {}
    try:
        numbers = {t: float(t.replace(",", ".") if is_decimal_mark else t) for t in given}
    except ValueError:
        return {}
    return numbers if all(map(math.isfinite, numbers.values())) else {}


def in_natural_order(label: str) -> list[str]:
    """Return the sort key by which reports order groups. It puts v2 before v10."""
    return [part.rjust(20, "0") if part.isdecimal() else part for part in re.split(r"(\d+)", label)]


def as_groups(values: Values) -> Values:
    """Give one spelling to values that have the same `group_key`, such as `Jais` and `jais `."""
    folded = {value: group_key(value) for value in sorted(set(values.values()))}
    spellings = {key: value.strip() for value, key in folded.items()}
    return {pk: spellings[folded[value]] for pk, value in values.items()}
