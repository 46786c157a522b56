"""The versions of a study's codebook: its framework's wording, its guidelines and its examples."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from typing import Any, NamedTuple

from django.db.models import Count, F, Model
from django.utils.translation import get_language, override
from django.utils.translation import gettext as _

from frameworks.models import (
    Codebook,
    Dimension,
    Example,
    Framework,
    Judge,
    Origin,
    Status,
    Study,
    Submission,
)
from frameworks.models.codebook import DIMENSION_WORDING, FRAMEWORK_WORDING
from frameworks.studies import activity
from frameworks.wording import listed

# A text split into pieces for a diff. Each piece is paired with whether it has changed.
Runs = list[tuple[str, bool]]
_MOST_WORDS = 3000  # Longer texts are shown unmarked, since comparing takes quadratic time.
_CONTENT = ("framework", "dimensions", "guidelines", "examples")


def record(study: Study, examples: list[Example] | None = None) -> None:
    """Store a new version of an open study's codebook, if its texts or examples have changed.

    If no rater or LLM judge can have read the latest version yet, that version is overwritten
    instead. If `examples` is None, the present examples are kept. The caller must hold the study's
    locks.
    """
    stored = Study.objects.select_related("framework").get(pk=study.pk)
    last = stored.codebooks.last()
    if last and not stored.is_open:
        return
    dimensions = stored.framework.dimensions.all()
    new = Codebook(
        study=stored,
        number=1,
        framework=_texts(stored.framework, FRAMEWORK_WORDING),
        dimensions={one.key: _wording_of(one) for one in dimensions},
        guidelines=stored.guidelines,
    )
    examples = (last.examples if last else []) if examples is None else examples
    new.examples = [one for one in examples if one["dimension"] in new.dimensions]
    if last and _texts(last, _CONTENT) == _texts(new, _CONTENT):
        return
    if last:
        new.pk, new.number = (None, last.number + 1) if _is_used(last) else (last.pk, last.number)
    new.save()
    if last:
        parts = listed(name for name in _CONTENT if getattr(last, name) != getattr(new, name))
        versions = f"version {last.number} before, {new.number} now"
        activity.changed(stored, f"Changed the codebook's {parts}: {versions}.")
    state = {"codebook_number": new.number, "has_examples": mark_examples(stored)}
    Study.objects.filter(pk=study.pk).update(**state, revision=F("revision") + (1 if last else 0))
    vars(study).update(state)


def mark_examples(study: Study) -> bool:
    """Mark the conversations that are examples in any version, and return whether there are any.

    A marked conversation is not assigned to raters. It stays marked after it is removed from the
    examples, because raters have already read its correct answer.
    """
    versions = study.codebooks.values_list("examples", flat=True)
    keys = {one["conversation"] for examples in versions for one in examples}
    if keys or study.has_examples:
        study.conversations.filter(is_example=True).update(is_example=False)
        study.conversations.filter(match_key__in=keys).update(is_example=True)
    return bool(keys)


def convert_examples(study: Study, old: Framework, new: Framework) -> None:
    """Rewrite the examples of every version, for a study that changes to the framework `new`.

    Each framework numbers its options in its own way. An example is dropped if its option is not in
    the new framework, or if its question has changed between a scale and options.
    """
    before, after = ({one.key: one.answers for one in own.dimensions.all()} for own in (old, new))
    for version in study.codebooks.all():
        kept = []
        for example in version.examples:
            was, now = before.get(example["dimension"]), after.get(example["dimension"])
            if was is None or (was.has_mean and (now is None or now.has_mean)):
                kept.append(example)
            elif now and not (was.has_mean or now.has_mean):
                value = now.value_of(was.keys_of(example["value"]))
                kept += [] if value is None else [example | {"value": int(value)}]
        study.codebooks.filter(pk=version.pk).update(examples=kept)


def record_all(framework: Framework) -> None:
    for study in framework.studies.all():
        record(study)


def ratings_by_version(study: Study, **which: Any) -> dict[int, int]:
    """Count the submissions that match the filter `which`, by their version of the codebook."""
    rated = Submission.objects.filter(rater__study=study, status=Status.SUBMITTED, **which)
    counts = rated.exclude(origin=Origin.POOL).values_list("codebook").annotate(Count("pk"))
    return dict(counts.order_by("codebook"))


def _is_used(codebook: Codebook) -> bool:
    """Whether a rater or a judge may have read this version of the codebook."""
    study, number = codebook.study, codebook.number
    rated = Submission.objects.filter(rater__study=study, codebook=number, status=Status.SUBMITTED)
    return (
        study.raters.exclude(started_at=None).exists()
        or Judge.objects.filter(rater__study=study, codebook=number).exists()
        or rated.exists()
    )


def _wording_of(dimension: Dimension) -> dict[str, Any]:
    return _texts(dimension, [*DIMENSION_WORDING, *(["options"] if dimension.options else [])])


def _texts(source: Model, names: Iterable[str]) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


# What differs between two versions


class Change(NamedTuple):
    title: str
    before: Runs
    after: Runs


class Changes(NamedTuple):
    texts: list[Change]
    added: list[tuple[Dimension, Example]]
    removed: list[tuple[Dimension, Example]]

    def __bool__(self) -> bool:
        return bool(self.texts or self.added or self.removed)


def changes_between(old: Codebook, new: Codebook, language: str = "") -> Changes:
    """Compare two versions' texts and examples, by default in the page's language."""
    language = language or get_language()
    before, after = (dict(_compared_texts(one, language)) for one in (old, new))
    texts = [
        Change(title, *_marked(was, now))
        for key, (title, _text) in (before | after).items()
        if (was := before.get(key, ("", ""))[1]) != (now := after.get(key, ("", ""))[1])
    ]
    return Changes(texts, _only_in(new, old, language), _only_in(old, new, language))


def _only_in(one: Codebook, other: Codebook, language: str) -> list[tuple[Dimension, Example]]:
    """List the examples that are in `one` and not in `other`, each with its dimension."""
    examples = [example for example in one.examples if example not in other.examples]
    stored = {d.key: d for d in one.study.framework.dimensions.all()} if examples else {}
    # The study may have changed to a framework that lacks an example's dimension.
    dimensions = (stored.get(e["dimension"]) or Dimension(key=e["dimension"]) for e in examples)
    with override(language):
        worded = [one.worded_dimension(dimension).translated for dimension in dimensions]
    return list(zip(worded, examples, strict=True))


def _translated(texts: dict[str, Any], language: str) -> dict[str, Any]:
    return texts | texts["translations"].get(language, {})


def _compared_texts(
    codebook: Codebook, language: str
) -> Iterator[tuple[tuple[str, str], tuple[str, str]]]:
    """Yield each text of the codebook as (key, (title, text)). Keys match across versions."""
    yield ("", "guidelines"), (_("From the study’s team"), codebook.guidelines)
    yield (
        ("", "guidance"),
        (_("How to rate"), _translated(codebook.framework, language)["guidance"]),
    )
    titles = {
        "label": _("Name"),
        "question": _("Question"),
        "guidance": _("Guidance"),
        "example_low": _("Example of the lowest point"),
        "example_high": _("Example of the highest point"),
        "point_labels": _("Labels of the points"),
        "options": _("Options"),
    }
    for key, original in codebook.dimensions.items():
        own = _translated(original, language)
        labels = sorted(own["point_labels"].items(), key=lambda pair: int(pair[0]))
        own["point_labels"] = "\n".join(f"{point} = {label}" for point, label in labels)
        translated = own.get("option_translations", {})
        options = (one | translated.get(one["key"], {}) for one in own.get("options", ()))
        own["options"] = "".join(
            ": ".join(filter(None, (one["label"], one["guidance"]))) + "\n" for one in options
        )
        for name, title in titles.items():
            yield (key, name), (f"{own['label']}: {title}", own[name])


def _marked(before: str, after: str) -> tuple[Runs, Runs]:
    """Split both texts into pieces, and mark the words that are only in one of the two."""
    old, new = (re.findall(r"\S+\s*|\s+", text) for text in (before, after))
    if max(len(old), len(new)) > _MOST_WORDS:
        return [(before, False)], [(after, False)]
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return (
        [("".join(old[a:b]), step != "equal") for step, a, b, _c, _d in steps if a < b],
        [("".join(new[c:d]), step != "equal") for step, _a, _b, c, d in steps if c < d],
    )
