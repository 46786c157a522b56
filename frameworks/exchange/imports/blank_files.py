"""The blank files that a study's Data page offers for filling in."""

from typing import Any

from frameworks.models import Role, Study

HeaderAndRows = tuple[list[str], list[list[Any]]]

_MOST_CONVERSATIONS = 5000


def ratings_template(study: Study) -> HeaderAndRows:
    """Make a blank ratings table, with a row for each conversation or pair.

    If single turns are rated, there is a row for each turn that a question is asked of.
    """
    dimensions = list(study.framework.dimensions.all())
    keys = [dimension.key for dimension in dimensions]
    blank = [None] * (len(keys) + 1)
    conversations = study.items.order_by("position")[:_MOST_CONVERSATIONS]
    if study.has_pairs:
        twos = conversations.values_list("first__key", "second__key")
        return ["conversation_id", "versus", "rater", *keys], [[*two, *blank] for two in twos]
    if not any(dimension.is_of_turns for dimension in dimensions):
        ids = conversations.values_list("key", flat=True)
        return ["conversation_id", "rater", *keys], [[key, *blank] for key in ids]

    whole = [None] if any(dimension.is_of_whole for dimension in dimensions) else []
    roles = {role for role in Role.values if any(one.is_asked_of(role) for one in dimensions)}
    rows = [
        [key, turn, *blank]
        for key, turns in conversations.values_list("key", "turns").iterator()
        for turn in [*(n for n, one in enumerate(turns, 1) if one["role"] in roles), *whole]
    ]
    return ["conversation_id", "turn", "rater", *keys], rows


def conversations_template(study: Study) -> HeaderAndRows:
    return ["conversation_id", "turn", "speaker", "text", "topic"], [
        ["example-1", 1, "seeker", "Replace these rows with your own.", "optional metadata"],
        ["example-1", 2, "supporter", "Give each turn a row.", "optional metadata"],
    ]


def contexts_template(study: Study) -> HeaderAndRows:
    return ["id", "context", "reference"], [
        ["example-1", "Replace these rows with your own.", "A person's reply is optional."],
        ["example-2", "Seeker: It can have turns.\nSupporter: Go on.\nSeeker: I speak last.", None],
    ]


TEMPLATES = {
    "ratings": ratings_template,
    "conversations": conversations_template,
    "contexts": contexts_template,
}
