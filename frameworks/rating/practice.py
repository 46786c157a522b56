"""Choosing the practice conversations, after each of which a new rater is shown gold."""

from collections.abc import Sequence

from frameworks.models import Rater, Study, match_key
from frameworks.refusal import Refusal
from frameworks.studies.gold_sets import gold_conversations
from frameworks.wording import counted, listed, quoted


def remaining(rater: Rater) -> list[int]:
    """The primary keys of the conversations that the rater has still to practise on, in order."""
    keys = rater.study.practice
    if not keys or not rater.needs_training:
        return []
    chosen = gold_conversations(rater.study).filter(match_key__in=keys).unseen_by(rater)
    found = dict(chosen.values_list("match_key", "pk"))
    return [found[key] for key in keys if key in found]


def choose_keys(study: Study, ids: Sequence[str], size: int) -> list[str]:
    """Return the match keys of `size` practice conversations, starting with those named in `ids`.

    The rest are the ones that the qualification would use last.
    """
    keys = list(dict.fromkeys(map(match_key, ids)))
    gold = gold_conversations(study)
    known = set(gold.filter(match_key__in=keys).values_list("match_key", flat=True))
    if unknown := [quoted(key) for key in keys if key not in known]:
        raise Refusal(f"There is no conversation with text and gold called {listed(unknown)}.")
    others = gold.exclude(match_key__in=keys).reverse().values_list("match_key", flat=True)
    keys += others[: max(size - len(keys), 0)]
    if len(keys) < size:
        raise Refusal(f"Only {counted(len(keys), 'conversation')} with text and gold can be used.")
    return keys[:size]
