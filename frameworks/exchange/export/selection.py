"""Which studies and raters an export covers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from django.utils.crypto import salted_hmac

from frameworks.models import Kind, Rater, Study, match_key
from frameworks.refusal import Refusal
from frameworks.wording import listed, quoted

Sheet = tuple[Sequence[str], Iterable[Sequence[Any]]]  # a header and its rows


@dataclass
class Selection:
    studies: list[Study]
    kinds: Sequence[str] = ()
    names: Sequence[str] = ()
    gold: bool = False
    pseudonyms: bool = False
    notes: list[str] = field(default_factory=list)  # what the layout left out

    def __post_init__(self) -> None:
        if not self.studies:
            raise Refusal("There is no study to export. The demo is left out unless you name it.")
        self.names = [match_key(name) for name in self.names]
        known = set(Rater.objects.filter(study__in=self.studies).values_list("name", flat=True))
        if unknown := [name for name in self.names if name not in known]:
            raise Refusal(f"No chosen study has a rater called {listed(map(quoted, unknown))}.")

    def name_of(self, rater: Rater) -> str:
        """A pseudonym is the same in every export, and cannot be traced without the site's key."""
        if not self.pseudonyms or rater.kind == Kind.LLM or rater.pooled:
            return rater.name
        return f"rater-{salted_hmac('pseudonym', rater.name, algorithm='sha256').hexdigest()[:12]}"

    def raters(self, study: Study) -> list[Rater]:
        return [
            rater
            for rater in study.raters.all()
            if (not self.kinds or rater.kind in self.kinds)
            and (not self.names or rater.name in self.names)
        ]
