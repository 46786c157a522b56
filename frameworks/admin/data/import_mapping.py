"""The form on an import's preview page. It asks the user what Attune cannot safely guess.

For example, it asks what a column holds, or which speaker is the one seeking help.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from django import forms
from django.http import HttpRequest

from frameworks.admin.forms import Form, text_area
from frameworks.exchange.imports import contexts, measurements
from frameworks.exchange.imports.conversations import layout as conversation_layout
from frameworks.exchange.imports.conversations import turns
from frameworks.exchange.imports.ratings import codes, names
from frameworks.exchange.imports.ratings.verdicts import NAME
from frameworks.exchange.options import IGNORE, JOIN, REPEATS, UNSET, Option, options_of
from frameworks.exchange.reading.encodings import ENCODING_CHOICES
from frameworks.models import Dimension, Job
from frameworks.models.question_types import NO_OPTION, SEPARATOR

# The name of an import option and what it applies to, such as ("columns", "Score 1").
Control = tuple[str, str]

_MOST_ASKED = 40
_MEANINGS = {
    "conversations": conversation_layout.MEANINGS,
    "contexts": contexts.MEANINGS,
    "measurements": measurements.MEANINGS,
    "ratings": names.MEANINGS,
}
_ENTRY_LABELS = {"columns": "Read “{}” as", "rater_names": "“{}” is"}
_HINTS = {
    "rater": "Empty means a column, or else the file's name.",
    "conversations": "For a survey with many in a row. Put one id on a line.",
    "shift": "-1 turns 1 to 3 into 0 to 2. 0 says that the file is not shifted.",
    "keep_ratings": "As after mending a typo or removing a name. If the meaning has changed, "
    "give the new text another id in the file.",
}


@dataclass
class Question:
    """A question to the user: some problems in the files, and the form fields that resolve them.

    `fields` leaves out any field that an earlier question already shows.
    """

    problems: list[dict[str, Any]] = field(default_factory=list)
    fields: list[forms.BoundField] = field(default_factory=list)
    is_about_all_columns: bool = False


def _select(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    choices = {"": "Choose…"} | choices
    return forms.ChoiceField(label=label, choices=list(choices.items()), required=False)


def _same(values: Iterable[str]) -> dict[str, str]:
    return {value: value for value in values}


def _answers_for(subject: str, dimensions: list[Dimension]) -> dict[str, str]:
    """List what an unknown answer may stand for: a point, or an option of the dimension it names.

    The subject is the answer, or a dimension's key and the answer, as in `behaviour: refl`.
    """
    key, _, text = subject.partition(": ")
    named = [one for one in dimensions if one.key == key and text]
    if not named or named[0].answers.has_mean:
        scales = named or [one for one in dimensions if one.answers.has_mean]
        points = sorted({point for one in scales for point, _ in one.points})
        return _same(map(str, points)) | {IGNORE: "No answer"}
    answers = named[0].answers
    likely = [codes.nearest_answer(text, named[0]), *(o.key for o in answers.options), NO_OPTION]
    values = {one: answers.value_of(one.split(SEPARATOR)) for one in likely}
    found = {one: answers.in_words(value) for one, value in values.items() if value is not None}
    return found | {IGNORE: "No answer"}


def _verdicts(subject: str) -> dict[str, str]:
    """List what an unknown answer about a pair may stand for."""
    return {
        "better": "The first of the two is better",
        "tie": "A tie",
        "worse": "The second is better",
        f"{NAME}{subject}": "It is the name of the better one",
        IGNORE: "No answer",
    }


def _controls(problem: dict[str, Any]) -> list[Control]:
    if "controls" in problem:
        return list(map(tuple, problem["controls"]))
    # A preview that an older version of Attune stored may have `asks` and no `controls`.
    option, subjects = problem["asks"] or ("", "")
    return [(option, subject) for subject in subjects.split("\n") if option]


class MappingForm(Form):
    """The form in which the user says how to read the uploaded files.

    It has a field for each import option. It also has fields that say what the files' columns,
    answer labels, speakers and raters' names mean.
    """

    def __init__(self, request: HttpRequest, job: Job) -> None:
        self._options: dict[str, Any] = job.order["options"]
        self._found: dict[str, Any] = job.result
        self._asked = [one for problem in self._found["problems"] for one in _controls(problem)]
        # The name of the form field that asks about each column, label or speaker in the files.
        self._entries: dict[Control, str] = {}
        # A few sample values from each column, keyed by the name of the column's form field.
        self._examples: dict[str, str] = {}
        super().__init__(request, suggested=self._options)
        assert job.study
        what = job.order["what"]
        dimensions = list(job.study.framework.dimensions.all()) if what == "ratings" else []
        by_key = {dimension.key: dimension.label for dimension in dimensions}
        roles = {meaning: meaning.capitalize() for meaning in turns.SPEAKER_MEANINGS}
        can_join = any(one.answers.takes_several for one in dimensions)
        of_pairs = [names.VERSUS, names.LEFT] if dimensions and job.study.has_pairs else []
        choices = {
            "repeats": {rule: text for rule, text in REPEATS.items() if can_join or rule != JOIN},
            "dimension_names": by_key | {IGNORE: "Leave it out"},
            "speakers": roles | {turns.TEXT: "No speaker, just text"},
            "dimension": by_key,
            "encoding": ENCODING_CHOICES,
            "sheet": _same(self._subjects("sheet")),
            "from_study": _same(self._subjects("from_study")),
        }
        for name, option in options_of(what).items():
            if name == "columns":
                self._add_columns(_same([*by_key, *_MEANINGS[what], *of_pairs, IGNORE]))
            elif name == "rater_names":
                self._add_rater_names()
            elif name == "leave_out":
                self._add_leave_out(option)
            elif name == "labels":
                for subject in self._subjects(name):
                    answers = _verdicts(subject) if of_pairs else _answers_for(subject, dimensions)
                    self._add_entry(name, subject, answers)
            elif UNSET[name] == {}:
                for subject in self._subjects(name):
                    self._add_entry(name, subject, choices[name])
            elif choices.get(name, True):
                self._add_option(name, option, choices.get(name) or dict(option.choices))

    def _add_option(self, name: str, option: Option, choices: dict[str, str]) -> None:
        own: forms.Field
        if choices:
            # Add the current value to the choices if it is missing from them. It may have been
            # remembered from a command-line import, which accepts more values than this form.
            own = _select("", choices | _same({self._options.get(name, "")} - {"", *choices}))
        elif UNSET[name] is False:
            own = forms.BooleanField()
        elif UNSET[name] != "":
            own = forms.IntegerField(min_value=option.bounds[0], max_value=option.bounds[1])
        else:
            own = text_area(3, "") if name == "conversations" else forms.CharField(max_length=150)
        own.label, own.required = option.label, False
        own.help_text = _HINTS.get(name, "" if choices else option.help)
        self.fields[name] = own

    def _add_columns(self, meanings: dict[str, str]) -> None:
        mapped = self._options.get("columns", {})
        found = {name: rest for file in self._found["files"] for name, *rest in file["columns"]}
        # Also list the columns that the user has mapped but that are not in `found`, so that the
        # form keeps their mapping. This happens to a column of JSON records, which the import
        # splits into one column for each JSON field.
        gone = {name: ["", ""] for name in mapped if name not in found}
        for name, (meaning, example) in (found | gone).items():
            unset = "Let Attune tell" if name in mapped else meaning or "not used"
            if ("columns", name) in self._asked and name not in mapped:
                unset = "Choose…"
            own = self._add_entry("columns", name, {"": unset} | meanings)
            self._examples[own] = self.fields[own].help_text = example
            if ("columns", name) not in self._asked:
                self.fields[own].label, self.fields[own].help_text = name, ""

    def _add_rater_names(self) -> None:
        known = self._found.get("rater_names", [])
        own = [name for name, *_ in self._found.get("raters", [])] if len(known) > 1 else []
        for name in dict.fromkeys([*self._subjects("rater_names"), *own]):
            others = _same(other for other in known if other != name)
            unset = "Choose…" if ("rater_names", name) in self._asked else "A rater of this name"
            apart = {name: "Another rater"} if name in self._subjects("rater_names") else {}
            self._add_entry("rater_names", name, {"": unset} | others | apart)

    def _add_leave_out(self, option: Option) -> None:
        if offered := [pair for pair in self._subjects("leave_out") if "=" in pair]:
            self.fields["leave_out"] = forms.MultipleChoiceField(
                label=option.label,
                choices=[(pair, "“{}” is “{}”".format(*pair.split("=", 1))) for pair in offered],
                widget=forms.CheckboxSelectMultiple,
                required=False,
            )
        self.fields["leave_out_more"] = forms.RegexField(
            "=",
            label=f"{option.label} a column has a value",
            required=False,
            strip=True,
            help_text="Write it as HEADER=VALUE, such as status=test.",
            error_messages={"invalid": "Write it as HEADER=VALUE."},
        )

    def _add_entry(self, option: str, subject: str, choices: dict[str, str]) -> str:
        self._entries[option, subject] = name = f"{option}-{len(self._entries)}"
        self.initial[name] = chosen = self._options.get(option, {}).get(subject, "")
        label = _ENTRY_LABELS.get(option, "“{}” means").format(subject[:60])
        self.fields[name] = _select(label, choices | _same({chosen} - {"", *choices}))
        return name

    def _subjects(self, option: str) -> list[str]:
        """List the values in the files that this option applies to, such as the speakers' names.

        Values that the user has already answered for come first, then those still asked about.
        """
        answered = self._options.get(option) or []
        answered = [answered] if isinstance(answered, str) else list(answered)
        asked = dict.fromkeys(subject for own, subject in self._asked if own == option and subject)
        most = _MOST_ASKED if UNSET[option] == {} else None
        return list(dict.fromkeys([*answered, *list(asked)[:most]]))

    def options(self) -> dict[str, Any]:
        given = {
            name: value
            for name, value in self.cleaned_data.items()
            if value is not False and value not in ("", None, [])
        }
        for (option, subject), name in self._entries.items():
            if name in given:
                given.setdefault(option, {})[subject] = given.pop(name)
        if more := given.pop("leave_out_more", ""):
            given["leave_out"] = [*given.get("leave_out", []), more]
        return given

    @cached_property
    def questions(self) -> list[Question]:
        found: dict[tuple[str, ...], Question] = {}
        for problem in self._found["problems"]:
            if own := self._fields_for(problem):
                found.setdefault(own, Question()).problems.append(problem)
        shown: set[str] = set()
        for own, question in found.items():
            question.fields = [self[name] for name in own if name not in {*shown, "columns"}]
            question.is_about_all_columns = "columns" in own and "columns" not in shown
            shown.update(own)
        return list(found.values())

    @property
    def faults(self) -> list[dict[str, Any]]:
        """The problems in the files that no field of this form can resolve."""
        return [problem for problem in self._found["problems"] if not self._fields_for(problem)]

    def _fields_for(self, problem: dict[str, Any]) -> tuple[str, ...]:
        """Return the names of the form fields with which the user can resolve this problem.

        The name "columns" is not a field. It stands for the page's whole table of columns.
        """
        found = [self._entries.get(control, control[0]) for control in _controls(problem)]
        if "leave_out" in found and "leave_out" not in self.fields:
            found.append("leave_out_more")
        has_table = bool(self._examples)
        own = (name for name in found if name in self.fields or (name == "columns" and has_table))
        return tuple(dict.fromkeys(own))

    @cached_property
    def _asked_fields(self) -> list[str]:
        return [one.name for question in self.questions for one in question.fields]

    @property
    def asks_about_all_columns(self) -> bool:
        return any(question.is_about_all_columns for question in self.questions)

    @cached_property
    def answers(self) -> list[forms.BoundField]:
        """The fields shown below the open questions.

        They are the options that already have a value, and always the `kind` of rater.
        """
        given = {name for name, value in self._options.items() if value is not False} | {"kind"}
        given |= {
            name
            for (option, subject), name in self._entries.items()
            if option != "columns" and subject in self._options.get(option, {})
        }
        given -= set(self._asked_fields)
        return [self[name] for name in self.fields if name in given]

    @property
    def top_fields(self) -> list[forms.BoundField]:
        return [*(self[name] for name in self._asked_fields), *self.answers]

    @property
    def others(self) -> list[forms.BoundField]:
        """The fields under "More options": all that are not questions, answers or columns."""
        shown = {*self._examples, *(one.name for one in self.top_fields)}
        return [self[name] for name in self.fields if name not in shown]

    @property
    def has_hidden_errors(self) -> bool:
        return any(one.errors for one in self.others)

    @property
    def columns(self) -> list[tuple[forms.BoundField, str]]:
        rest = (name for name in self._examples if name not in self._asked_fields)
        return [(self[name], self._examples[name]) for name in rest]
