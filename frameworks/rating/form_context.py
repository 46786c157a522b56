"""What the rating form's templates show, for the rating page and for the previews.

A long conversation's page holds the controls of only a few turns. The page's script builds any
other turn's from a blank copy, and without the script the rater goes from one part to the next.
"""

import json
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, groupby, repeat
from typing import Any, NamedTuple

from django.conf import settings
from django.utils.translation import gettext as _

from frameworks.models import WHOLE, Conversation, Dimension, Role, Study
from frameworks.models.question_types import NO_OPTION, SEPARATOR
from frameworks.rating.forms import NOT_APPLICABLE, OTHER_REASON, SKIP_REASONS
from frameworks.rating.questions import (
    MOST_BUTTONS,
    Question,
    dimensions_on,
    questions_on,
    scale_of,
    unasked_keys,
)
from frameworks.rating.quotes import MOST_A_QUESTION
from frameworks.rating.saving import Work

# The keys that choose options, in order. Left out are the letters that the page already uses (B, C,
# N, Q, S, X), those that a French keyboard has elsewhere (A, M, W, Z), and I, L and O, which look
# like digits. An Arabic keyboard goes by the key's position.
_SHORTCUTS = "123456789DEFGHJKPRTUVY"
_MOST_ERRORS = 5
_MOST_LABELLED_BUTTONS = 5
_MOST_STEPS = 24  # A conversation with more steps than this is shown in parts.
_STEPS_IN_A_PART = 10
# the attributes of a dimension that a question's HTML depends on
_SHOWN_FIELDS = [
    field.attname for field in Dimension._meta.concrete_fields if field.name != "translations"
] + ["examples", "option_translations", "is_swapped"]


class Button(NamedTuple):
    """An option as the page shows it."""

    key: str
    label: str
    guidance: str
    shortcut: str
    is_picked: bool


class Asked(NamedTuple):
    """One question as the page shows it, with the rater's answer and quotes."""

    dimension: Dimension
    key: str
    answer: float | str | None
    submitted: float | str | None  # the answer last submitted; `answer` may be a later edit
    quotes: list[tuple[int, str]]  # each quote's index in the form's list of quotes, and its words
    unfound: str  # words that were typed as a quote, but are not in the conversation
    is_asked: bool = True  # whether the answers so far meet its `only_if`
    condition: str = ""  # its `only_if` in words

    @property
    def template(self) -> str:
        return f"rating/controls/{self.dimension.answers.control}.html"

    @property
    def is_slider(self) -> bool:
        return len(self.dimension.points) > MOST_BUTTONS

    @property
    def legend(self) -> list[tuple[int, str]]:
        """The labelled points, if the labels need a line of their own below the scale."""
        if len(points := self.dimension.points) <= _MOST_LABELLED_BUTTONS:
            return []
        return [(point, label) for point, label in points if label]

    @property
    def buttons(self) -> list[Button]:
        """A category's options, followed by “None of these” and “N/A” where it has them."""
        answers = self.dimension.answers
        shortcuts = chain(_SHORTCUTS, repeat(""))
        shown = [(*option, next(shortcuts)) for option in answers.options]
        # A tie that is ruled out has no button, but uses up its key, so that B's is always 3.
        shown = [one for one in shown if answers.value_of([one[0]]) is not None]
        if answers.absence:
            shown.append((answers.absence, _("None of these"), "", "0"))
        if self.dimension.allows_not_applicable:
            shown.append((NOT_APPLICABLE, _("N/A"), "", "X"))
        picked = _keys(self.dimension, self.answer)
        return [Button(*one, one[0] in picked) for one in shown]

    @property
    def submitted_words(self) -> str:
        labels = _labels(self.dimension)
        return ", ".join(labels.get(key, key) for key in _keys(self.dimension, self.submitted))


@dataclass
class Step:
    """The questions on one turn, or on the whole conversation."""

    turn: int
    text: str
    questions: list[Asked]

    @property
    def cache_key(self) -> str:
        """A cache key for the questions' HTML, made of everything that the HTML depends on."""
        return repr([(*map(vars(q.dimension).get, _SHOWN_FIELDS), *q[1:]) for q in self.questions])


def page_context(
    study: Study,
    conversation: Conversation,
    dimensions: Sequence[Dimension],
    work: Work,
    errors: list[str] | None = None,
    submitted: Work | None = None,
    part: str = "",
    is_swapped: bool = False,
) -> dict[str, Any]:
    """Build the context that shows `work` in the form, beside any answers already `submitted`.

    `part` is the number of the part of a long conversation to show. By default it is the part that
    has the first unanswered question. For a pair, `dimensions` are those `seen` with `is_swapped`.
    """
    questions = questions_on(conversation, dimensions)
    shown = dimensions_on(conversation, dimensions)
    unasked = unasked_keys(shown, work.answers, {question.turn for question in questions})
    keys = {question.key for question in questions} - unasked
    answers = {key: value for key, value in _answers_of(work).items() if key in keys}
    counting = _answers_of(submitted) if submitted else {}
    quotes = [quote for quote in work.quotes if quote["question"] in keys]
    picked = defaultdict(list)
    for at, quote in enumerate(quotes):
        picked[quote["question"]].append((at, quote["text"]))

    parts = _in_parts(questions)
    missing = keys - answers.keys()
    unfinished = (n for n, own in enumerate(parts, 1) if any(q.key in missing for q in own))
    number = int(part) if part in map(str, range(1, len(parts) + 1)) else next(unfinished, 1)
    conditions = {one.key: _condition(one, shown) for one in shown}
    steps = [
        Step(
            turn,
            "" if turn == WHOLE else conversation.turns[turn - 1]["text"],
            [
                Asked(
                    q.dimension,
                    q.key,
                    answers.get(q.key),
                    counting.get(q.key),
                    picked[q.key],
                    work.unfound.get(q.key, ""),
                    q.key in keys,
                    conditions[q.dimension.key],
                )
                for q in own
            ],
        )
        for turn, own in groupby(parts[number - 1], lambda question: question.turn)
    ]
    # This hidden field carries the answers that have no control on the page. The others are empty
    # in it, so that a question whose boxes are all unticked is sent as cleared.
    carried = answer_fields(work, shown)
    carried |= {f"q-{q.key}": "" for q in parts[number - 1] if q.key in work.answers}
    is_long = len(parts) > 1
    return {
        "study": study,
        "turns": conversation.turns,
        "pair": study.has_pairs and conversation.side_by_side(is_swapped),
        "steps": steps,
        "blank_steps": _blank_steps(shown, bool(counting)) if is_long else {},
        "parts": [(own[0].turn, n == number) for n, own in enumerate(parts, 1)] if is_long else [],
        "by_turn": any(question.turn != WHOLE for question in questions),
        "has_codes": any(one.is_of_turns and not one.answers.has_mean for one in shown),
        "questions": [asked for step in steps for asked in step.questions],
        "scales": " ".join(sorted(map(scale_of, shown))),
        "comment": work.comment,
        "dimensions_json": _as_json([_for_script(one) for one in shown]),
        "answers_json": _as_json(carried) if carried else "",
        "submitted_json": _as_json(answer_fields(submitted, shown) if submitted else {}),
        "quotes_json": _as_json(quotes),
        "most_quotes": MOST_A_QUESTION,
        "errors": errors and errors[:_MOST_ERRORS],
        "opened": int(time.time()),
        "skip_reasons": SKIP_REASONS,
        "other_reason": OTHER_REASON,
        "longest_comment": settings.ATTUNE_MAX_COMMENT_LENGTH,
        "words": partial(script_words, study),
    }


def form_fields(work: Work, dimensions: Sequence[Dimension]) -> dict[str, str]:
    """Return the work as the page's form would send it: each field's text, by the field's name."""
    others = {"comment": work.comment, "quotes": _as_json(work.quotes)}
    return answer_fields(work, dimensions) | others


def answer_fields(work: Work, dimensions: Sequence[Dimension]) -> dict[str, str]:
    """Return each answer's text by its field's name.

    An answer that the page has no button for, such as an imported 4.67, is left out.
    """
    types = {one.key: one.answers for one in dimensions}

    @cache
    def text_of(dimension: str, value: float | None) -> str:
        if dimension not in types:
            return ""
        if value is None:
            return NOT_APPLICABLE
        keys = types[dimension].keys_of(value)
        return "" if types[dimension].value_of(keys) is None else SEPARATOR.join(keys)

    texts = ((key, text_of(key.partition("-")[0], value)) for key, value in work.answers.items())
    return {f"q-{key}": text for key, text in texts if text}


def _in_parts(questions: list[Question]) -> list[list[Question]]:
    """Split a long conversation's questions into runs of a few steps. A short one has one part."""
    steps = [list(own) for _, own in groupby(questions, lambda question: question.turn)]
    if len(steps) <= _MOST_STEPS:
        return [questions]
    starts = range(0, len(steps), _STEPS_IN_A_PART)
    return [[*chain(*steps[start : start + _STEPS_IN_A_PART])] for start in starts]


def _blank_steps(dimensions: list[Dimension], is_correction: bool) -> dict[str, Step]:
    """Return an unanswered step for each speaker and for the whole, for the script to copy.

    In the questions' keys, 0 stands for the turn's number.
    """
    submitted = "" if is_correction else None
    blanks = defaultdict(list)
    for one in dimensions:
        for place in _places(one):
            key = one.key if place == "whole" else f"{one.key}-0"
            blanks[place].append(Asked(one, key, None, submitted, [], ""))
    return {place: Step(WHOLE, "", own) for place, own in blanks.items()}


def _places(dimension: Dimension) -> list[str]:
    """List where a question is asked: of the "seeker", the "supporter" or the "whole"."""
    roles = [role for role in Role.values if dimension.is_asked_of(role)]
    return [*roles, "whole"] if dimension.is_of_whole else roles


def _for_script(dimension: Dimension) -> dict[str, Any]:
    """Describe a dimension to the page's script, which also handles turns that are not on show."""
    answers = dimension.answers
    return {
        "key": dimension.key,
        "label": dimension.label,
        "control": answers.control,
        "places": _places(dimension),
        "onlyIf": list(dimension.only_if.items()),
        "absence": answers.absence,
        "isCode": not answers.has_mean,
        "labels": list(_labels(dimension).items()),
    }


def _labels(dimension: Dimension) -> dict[str, str]:
    """Return the words for each answer by its key. A point of a scale has none but its number."""
    labels, answers = {NOT_APPLICABLE: _("N/A")}, dimension.answers
    if answers.has_mean:
        return labels
    return labels | {NO_OPTION: _("None of these")} | {o.key: o.label for o in answers.options}


def _condition(dimension: Dimension, dimensions: list[Dimension]) -> str:
    """Put a dimension's `only_if` into words, such as “Behaviour: Advice / Reflection”."""
    said = []
    for earlier in dimensions:
        if wanted := dimension.only_if.get(earlier.key):
            labels = _labels(earlier)
            said.append(f"{earlier.label}: {' / '.join(labels.get(key, key) for key in wanted)}")
    return "; ".join(said)


def _keys(dimension: Dimension, answer: float | str | None) -> list[str]:
    if answer is None or isinstance(answer, str):
        return [answer] if answer else []
    return dimension.answers.keys_of(answer)


def _answers_of(work: Work) -> dict[str, float | str]:
    return {key: NOT_APPLICABLE if v is None else v for key, v in work.answers.items()}


def _as_json(value: object) -> str:
    """Write JSON exactly as the page's script does, so that the two texts can be compared."""
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def script_words(study: Study) -> dict[str, str]:
    """Return every sentence that the page's scripts show, in the page's language."""
    words = {
        "saving": _("Saving…"),
        "saved": _("Draft saved"),
        "changed": _("Draft saved. Submit again to make a change count."),
        "keptHere": _("Your answers are kept on this device."),
        "keepOpen": _("Keep this page open."),
        "offline": _("No connection, so not saved yet. {kept} Trying again…"),
        "failed": _("The server could not save this yet. {kept} Trying again…"),
        "gone": _("This study is no longer open to you at this address. {kept} Ask its manager."),
        "signed-out": _("You are signed out, so this is not saved yet. {kept}"),
        "signIn": _("Sign in again"),
        "submit": _("Conversation {number} is saved"),
        "skip": _("Conversation {number} is skipped"),
        "discard": _("Your changes are discarded"),
        "leaveText": _("{outcome}. Leave the text box to go on."),
        "sending": _("The next conversation is coming. To change this one, press ↑"),
        "conversation": _("conversation {number}"),
        "needsAnswer": _("This one still needs an answer"),
        "needsQuote": _("This one needs a quote: select words in the conversation"),
        "chooseReason": _("Choose a reason for skipping."),
        "range": _("Choose from {low} to {high}"),
        "useKey": _("Press the key shown beside an option"),
        "chosen": _("{option}: chosen"),
        "notChosen": _("{option}: not chosen"),
        "appeared": _("New question: {question}"),
        "withdrawn": _("No longer asked: {question}"),
        "turn": _("Turn %(turn)s") % {"turn": "{turn}"},
        "whole": _("Whole"),
        "answered": _("answered"),
        "pressAgain": _("This question was out of view. Press the key again to answer it"),
        "typingQuote": _("Press Enter to quote these words"),
        "atEnd": _("Press Enter to submit, or ↑ to go back"),
        "notFound": _("Those words are not in the conversation"),
        "tooMany": _("This question has as many quotes as it can take"),
        "remove": _("Remove the quote “{text}”"),
    }
    if study.has_pairs:
        words |= {
            "submit": _("Pair {number} is saved"),
            "skip": _("Pair {number} is skipped"),
            "sending": _("The next pair is coming. To change this one, press ↑"),
            "conversation": _("pair {number}"),
        }
    return words
