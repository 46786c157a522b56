"""The facts that every report states about its ratings, so that its figures can be reproduced."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property

from frameworks import __version__
from frameworks.models import Qualification, Rater, Study
from frameworks.studies import codebook
from frameworks.wording import counted, listed

_UNQUALIFIED: dict[str, str] = {
    Qualification.PENDING: "still qualifying",
    Qualification.FAILED: "failed qualification",
    Qualification.UNDECIDED: "qualification undecided",
}


def why_uncounted(rater: Rater) -> str:
    """Return why a rater's ratings do not count, or an empty string if they do."""
    return "excluded" if rater.excluded_at else _UNQUALIFIED.get(rater.qualification, "")


@dataclass
class Provenance:
    study: Study
    gold: str  # the description of the gold set
    spacing: str
    checksum: str  # of the ratings that count
    left_out_raters: list[Rater]
    version: str = __version__

    @property
    def left_out(self) -> str:
        """The number of raters whose ratings do not count, and the reasons. It may be empty."""
        reasons = Counter(map(why_uncounted, self.left_out_raters))
        why = ", ".join(f"{count:,} {reason}" for reason, count in reasons.items())
        return f"{counted(len(self.left_out_raters), 'rater')} ({why})" if reasons else ""

    @cached_property
    def versions_note(self) -> str:
        """A sentence on the codebook's versions, if ratings were given under several."""
        if self.study.pk is None or self.study.codebook_number == 1:
            return ""
        counts = codebook.ratings_by_version(self.study, rater__in=self.study.raters.counted())
        if len(counts) < 2:
            return ""
        each = listed(f"{count:,} under version {number}" for number, count in counts.items())
        return (
            f"The ratings were given under {len(counts)} versions of the codebook, and are "
            f"analysed together (rated conversations: {each})."
        )
