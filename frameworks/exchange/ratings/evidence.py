"""The quotes and comments that come with imported ratings. They add, and never overwrite."""

from collections.abc import Iterable

from frameworks.exchange.ratings.parsing import Parsed
from frameworks.models import ImportRun, Quote, Rating, Study, Submission, Turn
from frameworks.wording import counted


class Evidence:
    def __init__(self, study: Study, parsed: Parsed, rater_pks: dict[str, int]) -> None:
        self._study = study
        self._quotes = {
            (rater_pks[name], conversation, *question, text): place
            for ((name, conversation), question), quotes in parsed.quotes.items()
            for text, place in quotes
        }
        if self._quotes:
            stored = Quote.objects.filter(rating__submission__rater__study=study)
            for *rating, text in stored.values_list(*_place_of("rating__"), "text"):
                self._quotes.pop((*rating, text.strip()), None)

        self._comments = {
            (rater_pks[name], conversation): text
            for (name, conversation), text in parsed.comments.items()
            if name in rater_pks
        }
        submissions = Submission.objects.filter(rater__study=study)
        found = (
            submissions.values_list("rater", "conversation", "comment") if parsed.comments else ()
        )
        stored_comments = {(rater, conversation): text for rater, conversation, text in found}
        rated = {
            (rater_pks[name], conv) for name, conv in parsed.comments.keys() & parsed.sheets.keys()
        }
        same = sum(stored_comments.get(sheet) == text for sheet, text in self._comments.items())
        self._comments = {
            sheet: text
            for sheet, text in self._comments.items()
            if stored_comments.get(sheet, "" if sheet in rated else None) == ""
        }
        self._comments_left_out = len(parsed.comments) - len(self._comments) - same

    @property
    def adds_something(self) -> bool:
        return bool(self._quotes or self._comments)

    @property
    def notes(self) -> Iterable[str]:
        if self._quotes:
            yield f"{counted(len(self._quotes), 'new quote')}."
        if self._comments:
            yield f"{counted(len(self._comments), 'new comment')}."
        if self._comments_left_out:
            yield (
                f"Left out {counted(self._comments_left_out, 'comment')}: the rater has no "
                "ratings of that conversation, or has another comment on it."
            )

    def write(self, run: ImportRun) -> None:
        if self._quotes:
            ratings = Rating.objects.filter(submission__rater__study=self._study)
            wanted = {quote[:4] for quote in self._quotes}
            rows = ratings.values_list(*_place_of(""), "pk").iterator(10_000)
            pks = {row[:4]: row[4] for row in rows if row[:4] in wanted}
            turns = dict(self._study.conversations.values_list("pk", "turns"))
            Quote.objects.bulk_create(
                _placed(
                    Quote(rating_id=pks[key[:4]], text=key[4], run=run),
                    turns[key[1]],
                    place or (key[3], 0),
                )
                for key, place in self._quotes.items()
            )
        given = run.before["comments"] = {}
        for (rater, conversation), text in self._comments.items():
            submission = Submission.objects.get(rater=rater, conversation=conversation)
            submission.comment = given[submission.pk] = text
            submission.save(update_fields=["comment"])
            earlier = submission.ratings.exclude(run=None).exclude(run=run)
            run.relies_on.add(*earlier.values_list("run", flat=True))


def _placed(quote: Quote, turns: list[Turn], near: tuple[int, int]) -> Quote:
    """Words can stand twice, so look first where the file says, or else in the rated turn."""
    turn, earliest = near
    start = turns[turn - 1]["text"].find(quote.text, earliest) if 0 < turn <= len(turns) else -1
    if start < 0:
        return quote.placed_in(turns)
    quote.turn, quote.start, quote.end = turn, start, start + len(quote.text)
    return quote


def _place_of(prefix: str) -> list[str]:
    names = ("submission__rater", "submission__conversation", "dimension", "turn")
    return [prefix + name for name in names]
