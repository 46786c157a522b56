"""The routes that list and make the pairs of a study whose questions are preferences."""

from typing import Any

from django.http import HttpRequest
from ninja import Query, Router
from pydantic import BaseModel, Field

from frameworks.api.access import study_in
from frameworks.api.errors import refusing_with, responses
from frameworks.api.listings import Page
from frameworks.api.parameters import Parameters, Text
from frameworks.studies import pairing, pairs

router = Router(tags=["Pairs"])


class Pair(BaseModel):
    conversation_id: str
    versus: str
    system: str | None
    versus_system: str | None


class PairPage(Page):
    items: list[Pair]


class WhichPairs(Parameters):
    limit: int = Field(1000, ge=1, le=10_000)
    after: str = Field("", pattern=r"^([0-9]{1,10})?$", description="The previous page's `next`.")


class HowToPair(Parameters):
    system: list[Text] = Field([], description="Repeat it for each. By default all are paired.")
    size: int | None = Field(None, ge=1, description="Draw pairs until there are this many.")
    seed: int = Field(0, description="The same seed draws the same pairs.")


class Paired(BaseModel):
    summary: str
    pairs: int = Field(description="How many the study now has.")


@router.get("/studies/{slug:slug}/pairs", response=responses(PairPage, 404))
def list_pairs(request: HttpRequest, slug: str, which: Query[WhichPairs]) -> dict[str, Any]:
    """List the pairs in the order that they were made."""
    study = study_in(request)
    following = study.conversations.pairs().filter(position__gt=int(which.after or -1))
    fields = "position", "first__key", "second__key", "first", "second"
    found = list(following.order_by("position").values_list(*fields)[: which.limit + 1])
    page, systems = found[: which.limit], pairs.systems_of(study) if found else {}
    return {
        "items": [
            Pair(
                conversation_id=key,
                versus=versus,
                system=systems.get(first),
                versus_system=systems.get(second),
            )
            for _, key, versus, first, second in page
        ],
        "next": str(page[-1][0]) if len(found) > which.limit else None,
        "revision": study.revision,
    }


@router.post("/studies/{slug:slug}/pairs", response=responses(Paired, 403, 404, 409))
def make_pairs(request: HttpRequest, slug: str, how: Query[HowToPair]) -> Paired:
    """Pair the replies to each context, as `attune pair` does. Sending it again adds nothing."""
    study = study_in(request)
    with refusing_with(409):
        study.require_open()
    summary = pairing.make(study, how.system, how.size, how.seed)
    return Paired(summary=summary, pairs=study.items.count())
