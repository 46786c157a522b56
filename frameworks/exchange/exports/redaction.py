"""Takes names, texts and unwanted fields out of a package's rows, and changes no figure.

Where a figure depends on which values are equal, such as two replies to one context, each value is
replaced by a code instead of being dropped.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator
from functools import cache, cached_property
from typing import Any

from django.utils.crypto import salted_hmac

from frameworks import models as m
from frameworks.exchange.exports.selection import Selection, answer_names
from frameworks.exchange.package.format import Holds, Part
from frameworks.metrics.texts import SPACED, script_of, supporter_word_count
from frameworks.studies import fields, pairs
from frameworks.studies.fields import LEFT_OUT
from frameworks.studies.questionnaires.content import Content
from frameworks.studies.replies import REFERENCE_NAMES
from frameworks.studies.systems import CONTEXT_NAMES, field_for_systems, seeker_text

Codes = dict[str, dict[str, str]]  # by a field's name, the code of each of its values

_PROLIFIC_ID = re.compile(r"(?<![0-9a-f])[0-9a-f]{24}(?![0-9a-f])", re.IGNORECASE)
_HASH_OF_TEXT = re.compile(r"\bc-[0-9a-f]{12}\b")  # the id that an import makes from a text
_OF_A_PERSON = re.compile(r"(name|mail|address|worker|turk|prolific)[\W_]?(id)?$", re.IGNORECASE)
# The folders at the start of a path, such as `/home/ana/`. A hub's `owner/model` is no path.
_FOLDERS = re.compile(r"(?<![^\s:@|])(?:[A-Za-z]:|~\w*|\.\.?)?[\\/][^|]*[\\/](?=[^\\/|])")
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
        changes: dict[Holds, Callable[[Any], Any]] = {
            Holds.RATER: lambda name: self._names.get(name, name),
            Holds.MODEL: cache(lambda name: self._wording(self._without_folders(name))),
            Holds.LABEL: cache(lambda name: self._selection.label(name)[:100]),
            Holds.ID: lambda ids: [*map(self._id, ids)] if type(ids) is list else self._id(ids),
            Holds.COMMENT: self._comment,
            Holds.WORDING: self._wording,
            Holds.INSTRUCTIONS: self._instructions,
        }
        held = [(place, changes[c.holds]) for place, c in enumerate(part.columns) if c.holds]
        for row in map(list, rows):
            for place, change in held:
                row[place] = row[place] and change(row[place])
            yield row

    @cached_property
    def dropped_fields(self) -> set[str]:
        """The fields that were not chosen. The system stays if assistants' files name it anyway."""
        has_assistants = m.Assistant.objects.filter(study__in=self._studies).exists()
        return self._selection.dropped_fields - ({self._system_field} if has_assistants else set())

    @cached_property
    def field_codes(self) -> Codes:
        """For each field whose values the package must not show, the code of each value.

        A field that was not chosen is among them if intervals or sample weights depend on it.
        """
        samples = m.Sample.objects.filter(study__in=self._studies)
        strata, codes = set(samples.values_list("field", flat=True)), {}
        for name, values in self._values.items():
            is_unit = _is_called(name, f"{fields.PARTICIPANT_NAMES} {CONTEXT_NAMES}")
            is_needed = is_unit or name in strata
            if is_needed if name in self.dropped_fields else self._may_reveal(name, values):
                codes[name] = _numbered(values, m.match_key if is_unit else fields.group_key)
        return codes

    @property
    def unchanged_fields(self) -> dict[str, list[str]]:
        """The commonest values of each field that goes out as it is."""
        return {
            name: [value for value, _ in values.most_common(3)]
            for name, values in self._values.items()
            if name not in self.field_codes and name not in self.dropped_fields
        }

    def _may_reveal(self, name: str, values: Counter[str]) -> bool:
        """Tell whether a field may hold the names or texts that were to be left out.

        A field that is not numbers, passages or a few labels could be anything, so it counts.
        Systems never do, because a comparison is read by their names.
        """
        if name == self._system_field or not (self._pseudonyms or self._without_texts):
            return False
        is_reference = _is_called(name, REFERENCE_NAMES)
        if self._without_texts and (is_reference or self._has_text(values)):
            return True
        is_person = _is_called(name, fields.PARTICIPANT_NAMES) or _OF_A_PERSON.search(name)
        if self._pseudonyms and (is_person or any(map(self._names_someone, values))):
            return True
        are_labels = len(values) <= min(fields.MOST_GROUPS, max(values.total() / 1.5, 1))
        are_texts = is_reference or sum(map(_is_text, values)) > len(values) / 2
        is_known = are_labels or are_texts or _is_called(name, CONTEXT_NAMES)
        return not (is_known or fields.numbers_in(set(values), 0))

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
            | {name: self._turns(one[name]) for name in ("turns", "versus_turns") if name in one}
            | {"conversation": self._id(one["conversation"])}
            | {"reason": self._comment(one["reason"])}
            for one in row.examples
        ]
        return row._replace(examples=examples)

    def _in_quotes(self, row: Any) -> Any:
        return row._replace(quote=self._without_ids(row.quote))

    def _in_sample_conversations(self, row: Any) -> Any:
        codes = self._strata.get((row.study, row.sample), {})
        return row._replace(stratum=codes.get(row.stratum, row.stratum))

    def _in_judges(self, row: Any) -> Any:
        """Without texts, keep only the scale: the other parts hold guidelines and examples."""
        parts = {
            name: {
                place: "" if self._without_texts and place != "scale" else self._wording(text)
                for place, text in own.items()
            }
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
        kept = self._kept_items[row.study, row.questionnaire]
        own = {k: self._comment(v) if kept[k] else v for k, v in row.answers.items() if k in kept}
        return row._replace(answers=own)

    # These methods each take one value.

    def _turns(self, turns: list[m.Turn]) -> list[dict[str, str]]:
        return [
            {"role": t["role"], "text": "" if self._without_texts else self._without_ids(t["text"])}
            for t in turns
        ]

    def _fields(self, metadata: dict[str, str]) -> dict[str, str]:
        codes, dropped = self.field_codes, self.dropped_fields
        return {
            self._field_names.get(name, name): codes[name][value] if name in codes else value
            for name, value in metadata.items()
            if name in codes or name not in dropped
        }

    def _names_someone(self, value: str) -> bool:
        if not self._pseudonyms or value.isdecimal():
            return False
        return value in self._names or self._wording(value) != value

    def _has_text(self, values: Collection[str]) -> bool:
        return any(_is_text(one) or fields.group_key(one) in self._short_turns for one in values)

    def _id(self, key: str) -> str:
        return self._id_codes.get(m.match_key(key), key)

    def _comment(self, text: str) -> str:
        return text and LEFT_OUT if self._without_texts else self._wording(text)

    def _wording(self, text: str) -> str:
        return self._without_ids(self._selection.without_names(text))

    def _instructions(self, text: str) -> str:
        """Without texts, give a code, since reports need to know whether two prompts differ."""
        return f"{LEFT_OUT} {_code('text', text)}" if self._without_texts else self._wording(text)

    def _without_folders(self, name: str) -> str:
        if not (self._pseudonyms or self._without_texts):
            return name
        return _FOLDERS.sub(lambda found: f"{_code('folder', found[0], 4)}/", name)

    def _without_ids(self, text: str) -> str:
        """Replace each Prolific id with a code. It is as long, so that quotes keep their place."""
        return (
            _PROLIFIC_ID.sub(lambda id: _code("id", id[0], 21), text) if self._pseudonyms else text
        )

    # What those methods look up

    @cached_property
    def _names(self) -> dict[str, str]:
        raters = m.Rater.objects.filter(study__in=self._studies)
        shown = (
            (rater.name, self._without_folders(self._selection.name_of(rater))[:150])
            for rater in raters
        )
        return {name: new for name, new in shown if new != name}

    @cached_property
    def _values(self) -> dict[str, Counter[str]]:
        """How often each field has each of its values."""
        found: dict[str, Counter[str]] = defaultdict(Counter)
        for metadata in self._stored("metadata"):
            for name, value in metadata.items():
                found[name][value] += 1
        return {name: own for name, own in found.items() if name not in fields.STAND_INS}

    @cached_property
    def _system_field(self) -> str:
        return field_for_systems({name: dict(enumerate(own)) for name, own in self._values.items()})

    @cached_property
    def _field_names(self) -> dict[str, str]:
        return {name: self._wording(name) for name in self._values}

    @cached_property
    def _short_turns(self) -> set[str]:
        """The turns that `_is_text` could take for labels. A number is not among them."""
        said = (turn["text"] for turns in self._stored("turns") for turn in turns)
        return {
            fields.group_key(one) for one in said if len(one) <= 80 and any(map(str.isalpha, one))
        }

    def _stored(self, column: str) -> Iterator[Any]:
        for model in (m.Conversation, m.Context):
            own = model.objects.filter(study__in=self._studies)
            yield from own.values_list(column, flat=True).iterator()

    @cached_property
    def _id_codes(self) -> dict[str, str]:
        """The code of each id that holds a person's name or id, or was made from a text."""
        stored = m.Conversation.objects.pairs().filter(study__in=self._studies)
        twos = {key: two for key, *two in stored.values_list("key", "first__key", "second__key")}
        keys = set(self._stored("key"))
        # A later round can have an example from a round that no longer has the conversation.
        keys.update(
            key for one in self._studies for own in one.example_keys.values() for key in own
        )
        keys -= {*twos, *map(m.match_key, twos)}
        are_texts = self._without_texts and self._has_text(keys)
        coded = (m.match_key(key) for key in keys if are_texts or self._names_someone(key))
        codes = {key: _code("id", key) for key in coded}
        # A pair's id is made of its conversations' ids.
        return codes | {
            m.match_key(key): pairs.key_of(*(codes.get(m.match_key(one), one) for one in two))
            for key, two in twos.items()
        }

    @cached_property
    def _strata(self) -> dict[tuple[str, str], dict[str, str]]:
        samples = m.Sample.objects.filter(study__in=self._studies).select_related("study")
        found, hidden = {}, {*self.field_codes, *self.dropped_fields}
        if self._system_field in hidden:
            hidden.add(pairs.SYSTEMS)
        for sample in (s for s in samples if s.field in hidden):
            own = self.field_codes.get(sample.field, {})
            codes = {fields.group_key(value): code for value, code in own.items()}
            found[sample.study.slug, sample.name] = {
                one: codes.get(fields.group_key(one)) or _code("code", one)
                for one in set(sample.drawn.exclude(stratum="").values_list("stratum", flat=True))
            }
        return found

    @cached_property
    def _metric_kinds(self) -> dict[tuple[str, str], str]:
        return {(s.slug, one.name): one.kind for s in self._studies for one in s.metrics.all()}

    @cached_property
    def _kept_items(self) -> dict[tuple[str, str], dict[str, bool]]:
        """For each questionnaire, the questions whose answers stay, and whether each is a text."""
        return {
            (study.slug, one.key): {
                key: item.type == "text"
                for key, item in Content(one.document).items.items()
                if answer_names(one)[key] - self.dropped_fields
            }
            for study in self._studies
            for one in study.questionnaires.all()
        }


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


def _code(kind: str, text: str, digits: int = 12) -> str:
    """Make a code that is the same in every export, and cannot be traced without the site's key."""
    return f"{kind}-{salted_hmac(kind, text, algorithm='sha256').hexdigest()[:digits]}"


def _numbered(values: Collection[str], alike: Callable[[str], str]) -> dict[str, str]:
    """Number a field's values in the reports' order. Values that are `alike` share a number.

    Numbers stay numbers and blanks stay blank, because reports treat both differently from labels.
    """
    spellings = fields.as_groups(dict(enumerate(values)))
    in_order = sorted(enumerate(values), key=lambda v: fields.in_natural_order(spellings[v[0]]))
    keys = list(dict.fromkeys(alike(value) for _, value in in_order))
    prefix = "" if all(key.isdecimal() for key in keys if key) else "code-"
    codes = {key: f"{prefix}{n:0{len(str(len(keys)))}}" for n, key in enumerate(keys, 1)}
    return {value: codes[alike(value)] if value.strip() else value for value in values}
