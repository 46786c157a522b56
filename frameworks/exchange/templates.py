"""Files to fill in, for a study's import page."""

from frameworks.exchange.export.selection import Sheet
from frameworks.models import Study

_MOST_ROWS = 5000


def ratings_template(study: Study) -> Sheet:
    keys = [dimension.key for dimension in study.framework.dimensions.all()]
    ids = study.conversations.order_by("position").values_list("key", flat=True)[:_MOST_ROWS]
    return ["conversation_id", "rater", *keys], [[key, *[None] * (len(keys) + 1)] for key in ids]


def conversations_template(study: Study) -> Sheet:
    return ["conversation_id", "turn", "speaker", "text", "topic"], [
        ["example-1", 1, "seeker", "Replace these rows with your own.", "optional metadata"],
        ["example-1", 2, "supporter", "Give each turn a row.", "optional metadata"],
    ]


TEMPLATES = {"ratings": ratings_template, "conversations": conversations_template}
