"""The quotes and comments that come with imported ratings. They add, and never overwrite."""

from collections.abc import Iterable

from frameworks.exchange.ratings.parsing import Parsed
from frameworks.models import ImportRun, Quote, Rating, Study, Submission
from frameworks.wording import counted


class Evidence:
    def __init__(self, study: Study, parsed: Parsed, rater_pks: dict[str, int]) -> None:
        self._study = study
        self._quotes = {
            (rater_pks[name], conversation, *question, text): None
            for ((name, conversation), question), texts in parsed.quotes.items()
            for text in texts
        }
        if self._quotes:
            stored = Quote.objects.filter(rating__submission__rater__study=study)
            for quote in stored.values_list(*_place_of("rating__"), "text"):
                self._quotes.pop(quote, None)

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
                Quote(rating_id=pks[quote[:4]], text=quote[4], run=run).placed_in(turns[quote[1]])
                for quote in self._quotes
            )
        given = run.before["comments"] = {}
        for (rater, conversation), text in self._comments.items():
            submission = Submission.objects.get(rater=rater, conversation=conversation)
            submission.comment = given[submission.pk] = text
            submission.save(update_fields=["comment"])
            earlier = submission.ratings.exclude(run=None).exclude(run=run)
            run.relies_on.add(*earlier.values_list("run", flat=True))


def _place_of(prefix: str) -> list[str]:
    names = ("submission__rater", "submission__conversation", "dimension", "turn")
    return [prefix + name for name in names]
