"""Reading stored metric scores, leaving out those whose conversation has since changed."""

from frameworks.metrics.kinds import KINDS, Score
from frameworks.metrics.texts import Texts, texts_in
from frameworks.models import Metric, Study


def current_scores(study: Study) -> dict[Metric, dict[int, Score]]:
    """Return each metric's scores by conversation, with Attune's metrics before imported ones.

    A measurement is left out if its texts, or the way to split them into words, have changed since
    it was made. So no import or undo needs to know about measurements.
    """
    order = [*KINDS, ""]
    metrics = sorted(study.metrics.all(), key=lambda one: order.index(one.kind))
    texts = texts_in(study) if metrics else {}
    found = {}
    for metric in metrics:
        rows = metric.measurements.values_list("conversation", "digest", "value", "note", "terms")
        found[metric] = {
            pk: Score(value, note, terms)
            for pk, digest, value, note, terms in rows.order_by("conversation").iterator()
            if digest in ("", digest_for(metric.kind, texts.get(pk)))
        }
    return found


def digest_for(kind: str, texts: Texts | None) -> str:
    """Return the digest that a current measurement of these texts has, or "" without texts.

    An imported metric has an empty `kind`, and is taken to describe the reply alone.
    """
    if not texts:
        return ""
    return KINDS[kind].digest(texts) if kind else texts.digest(("reply",))
