"""The `chat` layout: conversations for fine-tuning a model.

It leaves out any conversation whose context is used to test models.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate, chain

from frameworks.exchange.exports.selection import Rows, Selection
from frameworks.models import Context, Conversation, Role, Study, Turn
from frameworks.normalising import normalised
from frameworks.refusal import Refusal
from frameworks.studies.fields import usual_value
from frameworks.studies.replies import Messages, as_messages, split, up_to_last_reply
from frameworks.studies.systems import CONTEXT_NAMES, system_of
from frameworks.wording import counted

Words = tuple[str, ...]

_UNDER_TEST = "with a context under test"
_SHORT = 5  # words


def chat_layout(selection: Selection) -> Rows:
    under_test, left_out = _UnderTest(selection.studies), Counter[str]()
    rows: list[tuple[Messages]] = []
    for turns, _ in _conversations(selection.studies):
        if under_test.is_in(turns):
            left_out[_UNDER_TEST] += 1
        elif split(answered := up_to_last_reply(turns))[0]:
            rows.append((as_messages(answered),))
        else:
            left_out["with no reply to the seeker"] += 1
    omissions = [f"Left out: {counted(n, 'conversation')} {why}." for why, n in left_out.items()]
    if not rows:
        advice = " Test on fewer, or train on other conversations." if left_out[_UNDER_TEST] else ""
        raise Refusal(" ".join(["No conversation is left to train on.", *omissions]) + advice)
    selection.notes += [f"It has {counted(len(rows), 'conversation')}.", *omissions]
    if not under_test.by_opening:
        selection.notes.append("No context is under test yet. Never test on these conversations.")
    yield ("messages",)
    yield from rows


class _UnderTest:
    """The contexts (openings of conversations) that models are tested on, and must not train on.

    These are all stored contexts outside the demo. A system's conversation adds its context too, if
    its metadata names a context or if another system replied to the same words.
    """

    def __init__(self, studies: list[Study]) -> None:
        self.by_opening: dict[Words, set[Words]] = defaultdict(set)
        contexts = Context.objects.exclude(study__source=Study.Source.DEMO)
        for turns in contexts.values_list("turns", flat=True).iterator():
            self._add(_said(turns)[0])
        systems = defaultdict(set)
        for turns, metadata in _conversations(studies):
            if system := system_of(metadata):
                words, _ = _said(up_to_last_reply(turns) or turns)
                systems[words].add(system)
                if usual_value(metadata, CONTEXT_NAMES) or len(systems[words]) > 1:
                    self._add(words)

    def is_in(self, turns: Sequence[Turn]) -> bool:
        """Tell whether the seeker's words contain a test context, starting at the start of a turn.

        A short context, such as a greeting, counts only if it equals the seeker's opening turns.
        """
        words, bounds = _said(turns)
        if any(end < _SHORT and words[:end] in self.by_opening for end in bounds[1:]):
            return True
        return any(
            words[start : start + len(context)] == context
            for start in bounds
            if start + _SHORT <= len(words)
            for context in self.by_opening.get(words[start : start + _SHORT], ())
        )

    def _add(self, words: Words) -> None:
        self.by_opening[words[:_SHORT]].add(words)


def _conversations(studies: list[Study]) -> Iterator[tuple[list[Turn], dict[str, str]]]:
    own = Conversation.objects.with_text().singles().filter(study__in=studies)
    return own.order_by("study", "position").values_list("turns", "metadata").iterator()


def _said(turns: Sequence[Turn]) -> tuple[Words, list[int]]:
    """Return the seeker's normalised words, and the positions in them at which turns begin."""
    texts = (normalised(t["text"]).casefold() for t in turns if t["role"] == Role.SEEKER)
    each = [re.findall(r"\w+", re.sub(r"\d", lambda d: str(int(d[0])), text)) for text in texts]
    return tuple(chain.from_iterable(each)), [0, *accumulate(map(len, each))]
