"""The form on an import's preview, where the admin answers what Attune cannot safely guess."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.http import HttpRequest

from frameworks.admin.forms import Form
from frameworks.exchange.conversations import layout as conversation_layout
from frameworks.exchange.conversations import turns
from frameworks.exchange.options import IGNORE
from frameworks.exchange.preview import CONTROLS
from frameworks.exchange.ratings import layout
from frameworks.exchange.reading.encodings import ENCODING_CHOICES
from frameworks.models import Job, Kind

_MOST_ASKED = 40


def _select(label: str, choices: dict[str, str]) -> forms.ChoiceField:
    return forms.ChoiceField(label=label, choices=list(choices.items()), required=False)


def _checkbox(label: str) -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False)


class MappingForm(Form):
    """A field for each option of the import commands, and each column, label and speaker."""

    def __init__(self, request: HttpRequest, job: Job) -> None:
        self._options: dict[str, Any] = job.order["options"]
        self._asks: list[list[str]] = job.result["asks"]
        self._has_legacy_encoding = any(file.get("encoding_note") for file in job.result["files"])
        self._entries: dict[str, tuple[str, str]] = {}
        super().__init__(request, suggested=self._options)
        assert job.study
        dimensions = list(job.study.framework.dimensions.all())
        if job.order["what"] == "ratings":
            meanings = [*(dimension.key for dimension in dimensions), *layout.MEANINGS]
            points = sorted({point for dimension in dimensions for point, _ in dimension.points})
            self._add_entries("labels", {str(p): str(p) for p in points} | {IGNORE: "No answer"})
            self.fields |= {
                "rater": forms.CharField(
                    required=False,
                    max_length=150,
                    help_text="Empty means a column, or else the file's name.",
                ),
                "kind": _select(
                    CONTROLS["kind"],
                    {"": "As known, or else crowd"} | dict(Kind.choices),
                ),
                "dimension": _select(
                    CONTROLS["dimension"],
                    {"": "–"} | {d.key: d.label for d in dimensions},
                ),
                "pooled": _checkbox("Each value is the mean of several people"),
                "skip_unknown": _checkbox(CONTROLS["skip-unknown"]),
            }
        else:
            meanings = list(conversation_layout.MEANINGS)
            self._add_entries(
                "speakers",
                {m: m.capitalize() for m in turns.SPEAKER_MEANINGS}
                | {turns.TEXT: "No speaker, just text"},
            )
            self.fields |= {
                "generate_ids": _checkbox(CONTROLS["generate-ids"]),
                "sample": forms.IntegerField(label=CONTROLS["sample"], min_value=1, required=False),
                "balance": forms.CharField(label=CONTROLS["balance"], required=False),
                "seed": forms.IntegerField(label="With the seed", required=False),
            }
        self.fields["replace"] = _checkbox(CONTROLS["replace"])
        self.fields["encoding"] = _select(CONTROLS["encoding"], ENCODING_CHOICES)
        for option in ("sheet", "from_study"):
            label = CONTROLS[option.replace("_", "-")]
            if names := self._subjects(option):
                self.fields[option] = _select(
                    label, {"": "Choose…"} | {name: name for name in names}
                )

        columns = {name: rest for file in job.result["files"] for name, *rest in file["columns"]}
        self.examples = {}
        for name, (meaning, example) in columns.items():
            is_mapped = name in self._options.get("columns", {})
            found = "Let Attune tell" if is_mapped else meaning or "not used"
            field = self._add_entry(
                "columns", name, {"": found} | {m: m for m in (*meanings, IGNORE)}
            )
            self.examples[field] = example

    def options(self) -> dict[str, Any]:
        given = {
            name: value for name, value in self.cleaned_data.items() if value not in ("", None)
        }
        for field, (option, subject) in self._entries.items():
            if field in given:
                given.setdefault(option, {})[subject] = given.pop(field)
        return given

    @property
    def top_fields(self) -> list[forms.BoundField]:
        """The fields shown first: labels, speakers, kind, and any that the preview asks to set."""
        asked = {option for option, _ in self._asks} | {"labels", "speakers", "kind"}
        if self._has_legacy_encoding:
            asked.add("encoding")
        return [f for f in self._not_columns() if self._entries.get(f.name, [f.name])[0] in asked]

    @property
    def others(self) -> list[forms.BoundField]:
        """The fields under "More options", which are all the rest but the columns."""
        return [field for field in self._not_columns() if field not in self.top_fields]

    @property
    def columns(self) -> list[tuple[forms.BoundField, str]]:
        return [(self[field], example) for field, example in self.examples.items()]

    def _not_columns(self) -> Iterator[forms.BoundField]:
        return (field for field in self if field.name not in self.examples)

    def _subjects(self, option: str) -> list[str]:
        """List the values, such as speakers' names, that an option was given or is needed for."""
        answered = self._options.get(option) or []
        asked = (subject for own, subject in self._asks if own == option and subject)
        return list(
            dict.fromkeys([*([answered] if isinstance(answered, str) else answered), *asked])
        )

    def _add_entries(self, option: str, choices: dict[str, str]) -> None:
        for subject in self._subjects(option)[: len(self._options.get(option, ())) + _MOST_ASKED]:
            field = self._add_entry(option, subject, {"": "Choose…"} | choices)
            self.fields[field].label = f"“{subject[:60]}” means"

    def _add_entry(self, option: str, subject: str, choices: dict[str, str]) -> str:
        field = f"{option}-{len(self._entries)}"
        self._entries[field] = option, subject
        self.fields[field] = _select(subject, choices)
        self.initial[field] = self._options.get(option, {}).get(subject)
        return field
