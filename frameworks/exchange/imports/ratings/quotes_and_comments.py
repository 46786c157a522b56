"""Importing the quotes and comments that come with ratings. They never overwrite stored ones."""

from frameworks.exchange.imports.ratings.parsing import Parsed, SubmissionKey
from frameworks.models import ImportRun, Quote, Rating, Study, Submission, Turn
from frameworks.models.database import bulk
from frameworks.models.rating import Place, first_place

_RATING = ("submission__rater__name", "submission__conversation", "dimension", "turn")
_QuoteKey = tuple[str, int, int, int, str]  # the fields of `_RATING`, and the words


def new_quotes(study: Study, parsed: Parsed) -> dict[_QuoteKey, tuple[int, int]]:
    """Return the files' quotes that are not stored yet.

    Each maps to the turn and offset at which to start searching the conversation for its text.
    """
    quotes = {
        (*submission, dimension, turn, text): place or (turn, 0)
        for (submission, (dimension, turn)), own in parsed.quotes.items()
        for text, place in own
    }
    raters = study.raters.filter(name__in={name for name, *_ in quotes})
    stored = Quote.objects.filter(rating__submission__rater__in=raters)
    for *rating, text in stored.values_list(*(f"rating__{field}" for field in _RATING), "text"):
        quotes.pop((*rating, text.strip()), None)
    return quotes


def new_comments(study: Study, parsed: Parsed) -> tuple[set[SubmissionKey], int]:
    """Return the submissions whose comment can be stored, and the number of comments left out.

    A comment is left out if its submission does not exist, or already has another comment.
    """
    raters = study.raters.filter(name__in={name for name, _ in parsed.comments})
    rows = Submission.objects.filter(rater__in=raters)
    stored = {key: "" for key in parsed.comments if key in parsed.submissions}
    for name, conversation, text in rows.values_list("rater__name", "conversation", "comment"):
        stored[name, conversation] = text
    differing = [key for key, text in parsed.comments.items() if stored.get(key) != text]
    new = {key for key in differing if stored.get(key) == ""}
    return new, len(differing) - len(new)


def write_quotes(run: ImportRun, parsed: Parsed) -> None:
    quotes = new_quotes(run.study, parsed)
    wanted = {quote[:4] for quote in quotes}
    raters = run.study.raters.filter(name__in={name for name, *_ in wanted})
    ratings = Rating.objects.filter(submission__rater__in=raters).values_list(*_RATING, "pk")
    pks = {row[:4]: row[4] for row in ratings.iterator(10_000) if row[:4] in wanted}
    quoted = run.study.conversations.filter(pk__in={rating[1] for rating in wanted})
    turns = dict(quoted.values_list("pk", "turns"))
    rows = (
        (pks[name, conversation, *question], run.pk, text, *_place(text, turns[conversation], near))
        for (name, conversation, *question, text), near in quotes.items()
    )
    bulk.insert(Quote, ("rating", "run", "text", "turn", "start", "end"), rows, many=True)


def write_comments(run: ImportRun, parsed: Parsed) -> None:
    """Store the comments of submissions that have none. The ratings must be stored first."""
    raters = run.study.raters.filter(name__in={name for name, _ in parsed.comments})
    own = Submission.objects.filter(rater__in=raters)
    without = own.filter(comment="").values_list("rater__name", "conversation", "pk")
    given = {row[2]: parsed.comments[row[:2]] for row in without if row[:2] in parsed.comments}
    bulk.execute_many(
        f"UPDATE {Submission._meta.db_table} SET comment = %s WHERE id = %s",
        [(text, pk) for pk, text in given.items()],
    )
    earlier = Rating.objects.filter(submission__in=own, run__lt=run.pk)
    pairs = earlier.values_list("submission", "run").distinct()
    run.relies_on.add(*{other for pk, other in pairs if pk in given})
    run.before["comments"] = given


def _place(text: str, turns: list[Turn], near: tuple[int, int]) -> Place:
    """Find a quote's turn, start and end in the conversation.

    The same words can occur twice, so search first from `near`, a turn and an offset. That is the
    position that the file gives, or the start of the rated turn if the file gives none.
    """
    turn, earliest = near
    start = turns[turn - 1]["text"].find(text, earliest) if 0 < turn <= len(turns) else -1
    return first_place(text, turns) if start < 0 else (turn, start, start + len(text))
