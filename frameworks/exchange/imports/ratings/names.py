"""The usual headers of ratings files, and functions that guess what a header refers to."""

import re

from frameworks.exchange.imports import columns
from frameworks.exchange.imports.columns import ID
from frameworks.exchange.reading.table import Table, plain

USUAL = {
    ID: columns.ID_NAMES + " conversation item conversationids ids",
    "rater": "rater raterid ratername annotator annotatorid annotatorname annotationmethod coder "
    "coderid judge workerid worker labeler labeller reviewer evaluator prolificpid userid "
    "username yourname emailaddress email recipientemail raters annotators coders workers users "
    "raterids annotatorids workerids userids",
    "kind": "kind raterkind ratertype annotatortype",
    "pooled": "pooled",
    "study": "study",
    "turn": "turn turnnumber",
    "dimension": "dimension dimensionkey subcomponent criterion question variable metric measure",
    "value": "value rating score answer label level values ratings scores responses",
    "quote": "quote",
    "quote_turn": "quoteturn",
    "quote_start": "quotestart",
    "comment": "comment comments",
}
MEANINGS = (ID, "rater", "kind", "turn", "dimension", "value", "quote", "comment")
VERSUS, LEFT, SCORE = "versus", "left", "score"  # the further meanings in a study of pairs
OF_LONG_FILES = ("dimension", "value", "quote", "quote_turn", "quote_start")
# These headers may identify a row or a rater's session, and not a conversation.
VAGUE_IDS = {"id", "sessionid"}
# In a chat log, these headers name the person who chatted, and not a rater.
ANY_USER = {"userid", "username"}
# Ambiguous headers: each may name either the rater or whoever was rated.
PERHAPS_RATER = "name fullname model participant participantid respondent user expert"

Marks = tuple[set[str], str]  # the values that mark a row which should not count, and the reason
_MARKS: dict[str, Marks] = {
    "assignmentstatus": ({"rejected"}, "rejected"),
    "finished": ({"false", "0"}, "unfinished"),
    "status": ({"surveypreview", "surveytest", "spam", "discarded", "draft"}, "draft or spam"),
    "distributionchannel": ({"preview", "test"}, "preview or spam"),
    "wascancelled": ({"true"}, "cancelled"),
    # Attune's export adds this column with --include-uncounted.
    "counted": ({"false"}, "uncounted rater's"),
}
# The `Status` values by which Qualtrics marks previews, tests and spam. They are numbers if the
# survey was exported with numeric values.
_QUALTRICS_STATUS = {"1", "2", "8", "9", "12", "17"} | _MARKS["status"][0]
FAMILIAR = {name for names in USUAL.values() for name in names.split()} | {*_MARKS, VERSUS}
_RATER_NAMES = set(USUAL["rater"].split())

# What survey and labelling tools record beside the answers, Qualtrics's standard columns included.
_BOOKKEEPING = re.compile(
    r"(.* )?(time|timestamp|date|seconds|length|latitude|longitude|assignments|approval rate|hash)"
    r"|rt|(trial|choices) (index|type)|question order|version|count"
    r"|progress|finished|status|reward|ip address|.* (example|quote)s?|(duration|rationales).*"
    r"|response (set|type)|recipient .*|external (data )?reference|distribution channel"
    r"|user language|(hit|hit type|assignment|annotation) id|assignment status|was cancelled"
    r"|counted|origin|codebook version|q (recaptcha|relevant|ballot|straightlining).*"
)
_DESCRIPTIVE = re.compile(
    r"text|transcript|fullconversation|notes?|batch|wave|round|split|group|condition|topic|system"
    r"|avg|std|var|mean|median|average|sd|total|sum|n"
)
_SUMMARY_WORDS = {"mean", "average", "avg", "median", "min", "max", "total", "sum", "majority"}
_RATER_WORDS = "rater annotator coder judge worker expert labeller reviewer evaluator observer"
# Matches words for a rated quality: the built-in frameworks' dimensions, other common ones, and any
# long word with an ending such as -ness or -ity.
_QUALITY = re.compile(
    r"empath.*|emotion.*|fluency|advice|oriented|underst.*|validat.*|affirmed|seen|accepted|care.*"
    r"|practical|interest|overall|التعاطف|الطلاقة|الالتزام|quality|warmth|tact|clarity|safety|tone"
    r"|grammar|accuracy|support.*|trust|engaging|.{5,}(ness|ity|[ae]nc[ey]|[st]ions?|ment)|.{4,}ful"
)


def marks_in(table: Table, names: list[set[str]], places: list[int]) -> dict[int, Marks]:
    """Find the status columns among `places`, which mark rows to leave out, such as rejected work.

    For each such column, return the values that mark a row and the reason to tell the user.
    """
    is_qualtrics = any("responseid" in own for own in names)
    known = _MARKS | ({"status": (_QUALTRICS_STATUS, "preview or spam")} if is_qualtrics else {})
    fields = {at: plain(table.header[at].rpartition(".")[2]) for at in places}
    return {at: known[name] for at, name in fields.items() if name in known}


def is_quality(header: str) -> bool:
    """Tell whether a header names a rated quality, such as `fluency`, and so is not a rater."""
    return any(map(_QUALITY.fullmatch, words_of(header).split()))


def may_name_rater(header: str) -> bool:
    """Tell whether a header is like `Name` or `Coded by`."""
    return plain(header) in PERHAPS_RATER.split() or bool(re.search(r"(?i)ed[ _]?by$", header))


def is_bookkeeping(header: str) -> bool:
    return bool(_BOOKKEEPING.fullmatch(words_of(header)))


def is_descriptive(header: str) -> bool:
    """Tell whether a header is a word like `text`, `batch` or `mean`, and so is not a rater."""
    return bool(_DESCRIPTIVE.fullmatch(plain(header)))


def may_be_summary(header: str) -> bool:
    return bool(_SUMMARY_WORDS.intersection(words_of(header).split()))


def is_raters_field(name: str) -> bool:
    return plain(name.rpartition(".")[2]) in _RATER_NAMES


def names_no_answer(header: str) -> bool:
    """Tell whether a header shows that its column holds no ratings, as an id like `HITId` does."""
    return bool(re.fullmatch(r"(.* )?id|input .*|index", words_of(header))) or is_bookkeeping(
        header
    )


def is_rater_code(text: str) -> bool:
    """Tell whether a name is like `r2`, `coder_3`, `Annotator A` or an email address."""
    match = re.fullmatch(r"([a-z]+)(?:[ _.-]?\d{1,4}|[ _-][a-z])", text[:40].casefold())
    if match is None:
        return bool(re.fullmatch(r"[^@\s]+@[^@\s]+", text[:200]))
    return match[1] in ("r", "j") or (
        len(match[1]) > 2 and any(word.startswith(match[1]) for word in _RATER_WORDS.split())
    )


def inner_name(header: str) -> str:
    """Take the name from `Rate it [name]`, `Rate it - name`, `Q1. name` or `Answer.name`."""
    header = header.strip()[:500]
    if bracketed := re.search(r"\[(.+)\]", header):
        return bracketed[1]
    last = re.split(r"\s[-–]\s|:\s|\.\.|^\w?\d+[.)]\s", header)[-1]
    last = re.sub(r"(?i)^(answers?|input|data|ratings?|scores?|labels?)\.", "", last)
    return re.sub(r"(?i)\.(value|rating|score|responses)(\.value)?$", "", last)


def names_of(*headers: str) -> set[str]:
    """Return the normalised names that these headers can stand for.

    Each header gives up to three: the whole header, the name inside it (`tact` in `Rate it
    [tact]`), and the header without a final part in parentheses.
    """
    forms = ((h, inner_name(h), re.sub(r"\s?\(.*\)$", "", h.strip()[:500])) for h in headers)
    return {plain(name) for own in forms for name in own} - {""}


def names_in(table: Table) -> list[set[str]]:
    """Return, for each column, the names that its header could stand for."""
    given = set(table.own_header)
    has_one_record = len({header.rpartition(".")[0] for header in given}) == 1
    names = [names_of(*pair) for pair in zip(table.header, table.captions, strict=True)]
    for own, header in zip(names, table.header, strict=True):
        # A column unpacked from a record is also known by the end of its path, so `scores.empathy`
        # counts as `empathy`. That is unsafe for a header written in the file itself, because in
        # `ana.empathy` the first part may be a rater.
        paths = (name[:500].split(".") for name in (header, inner_name(header)))
        fields = {plain("".join(path[-parts:])) for path in paths for parts in (1, 2)}
        fields |= {"users"} if header.endswith(".user") else set()
        is_field = header not in given or (has_one_record and "." in header)
        own |= fields - {"id", "name", ""} if is_field else fields & _RATER_NAMES
    return names


def words_of(header: str) -> str:
    """Split a header into lower-case words, so `HITId` ends in `id` but `David` does not."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", header[:500])
    return " ".join(re.findall(r"[^\W_]+", spaced.casefold()))
