"""Takes names, texts and unwanted fields out of a package's rows, and changes no figure.

Where a figure depends on which values are equal, such as two replies to one context, each value is
replaced by a code instead of being dropped.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, cached_property
from typing import Any

from django.utils.crypto import salted_hmac

from frameworks import models as m
from frameworks.exchange.exports.selection import Selection
from frameworks.exchange.package.format import LEFT_OUT, Holds, Part
from frameworks.metrics.texts import SPACED, script_of, supporter_word_count
from frameworks.models.chat import PARTICIPANT
from frameworks.studies import fields
from frameworks.studies.questionnaires.content import Content
from frameworks.studies.replies import REFERENCE_NAMES
from frameworks.studies.systems import CONTEXT_NAMES, seeker_text

_PROLIFIC_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])", re.IGNORECASE)
_HASH_OF_TEXT = re.compile(r"\bc-[0-9a-f]{12}\b")  # the id that an import makes from a text
_PERSON_NAMES = f"{fields.PARTICIPANT_NAMES} prolificid workerid username email"
_PASSAGE = 6  # This many words in a row are a passage of text, and no longer a label.


class Redaction:
    def __init__(self, selection: Selection) -> None:
        self._selection, self._studies = selection, selection.studies
        self._without_texts, self._pseudonyms = selection.without_texts, selection.pseudonyms
        self._ngrams: dict[tuple[str, ...], int] = {}

    def applied(self, part: Part, rows: Iterator[Any]) -> Iterator[Any]:
        """Yield a part's rows as the package may hold them."""
        if whole_row := getattr(self, f"_in_{part.name}", None):
            rows = map(whole_row, rows)
        if not (self._pseudonyms or self._without_texts):
            return rows
        changes: dict[Holds | None, Callable[[Any], Any]] = {
            Holds.RATER: lambda name: self._names.get(name, name),
            Holds.LABEL: cache(lambda name: self._selection.label(name)[:100]),
            Holds.ID: lambda ids: [*map(self._id, ids)] if type(ids) is list else self._id(ids),
            Holds.COMMENT: self._comment,
            Holds.WORDING: self._wording,
            None: lambda value: value,
        }
        in_order = [changes[column.holds] for column in part.columns]
        return ([f(cell) if cell else cell for f, cell in zip(in_order, row)] for row in rows)  # noqa: B905

    @cached_property
    def field_codes(self) -> dict[str, dict[str, str]]:
        """For each field whose values the package must not show, the code of each value.

        A field that was not chosen is among them if intervals or sample weights depend on it.
        """
        values = defaultdict(set)
        for model in (m.Conversation, m.Context):
            own = model.objects.filter(study__in=self._studies).values_list("metadata", flat=True)
            for metadata in own.iterator():
                for name, value in metadata.items():
                    values[name].add(value)
        strata = set(
            m.Sample.objects.filter(study__in=self._studies).values_list("field", flat=True)
        )
        has_chats = any(study.has_chats for study in self._studies)
        codes = {}
        for name in (one for one in values if one not in fields.STAND_INS):
            is_unit = _is_called(name, f"{fields.PARTICIPANT_NAMES} {CONTEXT_NAMES}")
            if name in self._selection.dropped_fields:
                is_coded = is_unit or name in strata
            else:
                is_person = _is_called(name, _PERSON_NAMES) and not (
                    has_chats and name == PARTICIPANT
                )
                is_coded = (self._pseudonyms and is_person) or (
                    self._without_texts
                    and (_is_called(name, REFERENCE_NAMES) or any(map(_is_text, values[name])))
                )
            if is_coded:
                codes[name] = _numbered(values[name], m.match_key if is_unit else fields.group_key)
        return codes

    # Each of these methods takes a row of the part that its name ends with.

    def _in_conversations(self, row: Any) -> Any:
        own = self._fields(row.fields)
        # Carry the context and the length wherever what they are read from is left out.
        if self._without_texts or not row.turns:
            words = supporter_word_count(row.turns, row.fields)
            if row.turns or words != supporter_word_count([], own):
                own[fields.WORDS_OF_TEXT] = "NA" if words is None else str(words)
        if self._without_texts and (said := seeker_text(row.turns)):
            own.setdefault(fields.CONTEXT_OF_TEXT, _code("context", said))
        return row._replace(turns=self._turns(row.turns), fields=own)

    def _in_contexts(self, row: Any) -> Any:
        return row._replace(turns=self._turns(row.turns), fields=self._fields(row.fields))

    def _in_codebooks(self, row: Any) -> Any:
        examples = [
            one
            | {"conversation": self._id(one["conversation"]), "turns": self._turns(one["turns"])}
            | {"reason": self._comment(one["reason"])}
            for one in row.examples
        ]
        return row._replace(examples=examples)

    def _in_quotes(self, row: Any) -> Any:
        return row._replace(quote=self._without_ids(row.quote))

    def _in_sample_conversations(self, row: Any) -> Any:
        codes = self._strata.get((row.study, row.sample), {})
        return row._replace(stratum=codes.get(row.stratum) or self._value(row.stratum))

    def _in_judges(self, row: Any) -> Any:
        blank = {"examples": ""} if self._without_texts else {}
        parts = {
            name: {place: self._wording(text) for place, text in own.items()} | blank
            for name, own in row.parts.items()
        }
        return row._replace(parts=parts)

    def _in_judge_replies(self, row: Any) -> Any:
        """Drop what an endpoint said in place of a reply, which can name its address or account."""
        is_from_endpoint = row.failure in (m.JudgeReply.Failure.ERROR, m.JudgeReply.Failure.REFUSAL)
        return row._replace(reason=LEFT_OUT, raw="") if is_from_endpoint else row

    def _in_measurements(self, row: Any) -> Any:
        """Replace the words that distinct-n is pooled from with a sorted number for each n-gram."""
        if not (row.terms and isinstance(row.terms[0], str)):
            return row
        if not self._without_texts:
            return row._replace(terms=list(map(self._without_ids, row.terms)))
        size = int(self._metric_kinds[row.study, row.metric][-1])
        ngrams = zip(*(row.terms[start:] for start in range(size)), strict=False)
        numbers = (self._ngrams.setdefault(one, len(self._ngrams)) for one in ngrams)
        return row._replace(terms=sorted(numbers))

    def _in_answers(self, row: Any) -> Any:
        texts = self._text_items[row.study, row.questionnaire] & row.answers.keys()
        return row._replace(answers=row.answers | {k: self._comment(row.answers[k]) for k in texts})

    # These methods each take one value.

    def _turns(self, turns: list[m.Turn]) -> list[dict[str, str]]:
        return [
            {"role": t["role"], "text": "" if self._without_texts else self._without_ids(t["text"])}
            for t in turns
        ]

    def _fields(self, metadata: dict[str, str]) -> dict[str, str]:
        codes, dropped = self.field_codes, self._selection.dropped_fields
        return {
            name: codes[name][value] if name in codes else self._value(value)
            for name, value in metadata.items()
            if name in codes or name not in dropped
        }

    def _value(self, value: str) -> str:
        if not self._pseudonyms or value.isdecimal():
            return value
        return self._names.get(value) or self._without_ids(self._selection.without_names(value))

    def _id(self, key: str) -> str:
        return self._id_codes.get(m.match_key(key), key)

    def _comment(self, text: str) -> str:
        if self._without_texts:
            return text and LEFT_OUT
        return self._without_ids(self._selection.without_names(text))

    def _wording(self, text: str) -> str:
        if self._without_texts:
            text = "\n".join(self._quoting_lines.get(line, line) for line in text.split("\n"))
        return self._without_ids(self._selection.without_names(text))

    def _without_ids(self, text: str) -> str:
        """Replace each Prolific id with a code. It is as long, so that quotes keep their place."""
        return (
            _PROLIFIC_ID.sub(lambda id: _code("id", id[0], 21), text) if self._pseudonyms else text
        )

    # What those methods look up

    @cached_property
    def _names(self) -> dict[str, str]:
        raters = m.Rater.objects.filter(study__in=self._studies)
        shown = ((rater.name, self._selection.name_of(rater)[:150]) for rater in raters)
        return {name: new for name, new in shown if new != name}

    @cached_property
    def _id_codes(self) -> dict[str, str]:
        """The code of each id that holds a person's name or id, or was made from a text."""
        keys: set[str] = set()
        for model in (m.Conversation, m.Context):
            keys.update(model.objects.filter(study__in=self._studies).values_list("key", flat=True))
        # A later round can have an example from a round that no longer has the conversation.
        keys.update(
            key for one in self._studies for own in one.example_keys.values() for key in own
        )
        are_texts = self._without_texts and any(map(_is_text, keys))
        coded = (m.match_key(key) for key in keys if are_texts or self._value(key) != key)
        return {key: _code("id", key) for key in coded}

    @cached_property
    def _strata(self) -> dict[tuple[str, str], dict[str, str]]:
        samples = m.Sample.objects.filter(study__in=self._studies).select_related("study")
        found = {}
        for sample in (one for one in samples if one.field in self.field_codes):
            codes = {
                fields.group_key(v): code for v, code in self.field_codes[sample.field].items()
            }
            found[sample.study.slug, sample.name] = {
                one: codes.get(fields.group_key(one)) or _code("code", one)
                for one in set(sample.drawn.exclude(stratum="").values_list("stratum", flat=True))
            }
        return found

    @cached_property
    def _metric_kinds(self) -> dict[tuple[str, str], str]:
        return {(s.slug, one.name): one.kind for s in self._studies for one in s.metrics.all()}

    @cached_property
    def _text_items(self) -> dict[tuple[str, str], set[str]]:
        return {
            (study.slug, one.key): {
                key for key, item in Content(one.document).items.items() if item.type == "text"
            }
            for study in self._studies
            for one in study.questionnaires.all()
        }

    @cached_property
    def _quoting_lines(self) -> dict[str, str]:
        """A stand-in for each line of the team's instructions that quotes a conversation.

        The stand-ins are numbered, so that two different prompts still differ.
        """
        texts = [text for s in self._studies for text in (s.description, s.guidelines)]
        for study in self._studies:
            texts += study.codebooks.values_list("guidelines", flat=True)
            texts += study.assistants.values_list("prompt", flat=True)
            for judge in m.Judge.objects.filter(rater__study=study):
                texts += [
                    judge.template,
                    *(t for own in judge.parts.values() for t in own.values()),
                ]
        lines = sorted({line for text in texts for line in text.split("\n")})
        unquoted = {passage for line in lines for passage in _passages(line)}
        for model in (m.Conversation, m.Context) if unquoted else ():
            own = model.objects.filter(study__in=self._studies).values_list("turns", flat=True)
            for turns in own.iterator():
                for turn in turns:
                    unquoted.difference_update(_passages(turn["text"]))
        quoting = (line for line in lines if not unquoted.issuperset(_passages(line)))
        return {line: f"(passage {number} is left out)" for number, line in enumerate(quoting, 1)}


def _is_called(name: str, usual: str) -> bool:
    return bool(fields.usual_value({name: name}, usual))


def _is_text(value: str) -> bool:
    """Tell whether a field's value or an id is, or was made from, a piece of text."""
    words = len(value.split())
    return (
        words >= _PASSAGE
        or (words > 1 and value.rstrip().endswith(tuple(".?!؟…")))
        or len(value) > (80 if script_of(value) == SPACED else 12)
        or bool(_HASH_OF_TEXT.search(value))
    )


def _passages(text: str) -> Iterator[tuple[str, ...]]:
    """Yield each run of six words, or of six characters in a script without spaces."""
    words = re.findall(r"\w+" if script_of(text) == SPACED else r"\w", text.casefold())
    return zip(*(words[start:] for start in range(_PASSAGE)), strict=False)


def _code(kind: str, text: str, digits: int = 12) -> str:
    """Make a code that is the same in every export, and cannot be traced without the site's key."""
    return f"{kind}-{salted_hmac(kind, text, algorithm='sha256').hexdigest()[:digits]}"


def _numbered(values: set[str], alike: Callable[[str], str]) -> dict[str, str]:
    """Number a field's values in their order. Values that `alike` makes equal share a number.

    Numbers stay numbers and blanks stay blank, because reports treat both differently from labels.
    """
    keys = sorted({alike(value) for value in values})
    prefix = "" if all(key.isdecimal() for key in keys if key) else "code-"
    codes = {key: f"{prefix}{n:0{len(str(len(keys)))}}" for n, key in enumerate(keys, 1)}
    return {value: codes[alike(value)] if value.strip() else value for value in values}
