"""Storing a framework without changing what the answers already given under it mean."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F

from frameworks.models import Adjudication, Framework, Rating, Study, Submission
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import activity, codebook, setup
from frameworks.studies.toml_files import Fields
from frameworks.wording import listed

# These fields of a dimension give its answers their meaning. They cannot change once there are
# answers.
_FIXED = (
    *("key", "type", "scale_min", "scale_max"),
    *("asked_of", "speaker", "only_if", "allows_not_applicable", "allows_ties"),
)


class Author(NamedTuple):
    """Who saves a framework, and which stored ones they may change. The default is a command."""

    user: User | None = None
    may_change: Callable[[Framework], bool] = lambda framework: True


COMMAND = Author()


def has_answers(framework: Framework) -> bool:
    """Whether anyone has answered under the framework: in ratings, gold, a draft or practice.

    An example in a codebook has gold, and so counts too.
    """
    dimensions = list(framework.dimensions.values_list("pk", flat=True))
    own = Submission.objects.filter(rater__study__framework=framework)
    drafts = own.filter(draft__isnull=False).values_list("draft", flat=True)
    return (
        Rating.objects.filter(submission__in=own).exists()
        or Adjudication.objects.filter(dimension__in=dimensions).exists()
        or framework.studies.filter(has_examples=True).exists()
        or any(draft and draft.get("answers") for draft in drafts)
    )


def why_unchangeable(framework: Framework, dimensions: list[Fields], author: Author) -> str:
    """Say why the framework cannot be given these dimensions, or return an empty text."""
    # This comes first, because the other reasons tell of the framework's answers and studies.
    if not author.may_change(framework):
        return f"The key {framework.key} belongs to a framework that is not yours alone to change."
    stored = list(framework.dimensions.values())
    if sorted(_columns(stored, _FIXED)) != sorted(_columns(dimensions, _FIXED)):
        if has_answers(framework):
            return (
                f"{framework.key} has ratings or saved answers, so its keys, its scales, what each "
                "question is asked of and whether it allows “not applicable” are fixed. So are "
                "each question's type, and the answers after which it is asked."
            )
        if are_preferences(dimensions) != framework.is_of_pairs and (
            slugs := [one.slug for one in framework.studies.all() if _keeps_its_items(one)]
        ):
            return (
                f"{framework.key} cannot change to or from preferences, because it is used by a "
                f"study that is closed, has chats, or whose raters have begun ({listed(slugs)})."
            )
    elif (removed := _removed_options(stored, dimensions)) and has_answers(framework):
        return (
            f"{framework.key} has ratings or saved answers, so its options can be added to and "
            "reworded, but not removed. To reword one, keep its key and change its label. "
            f"This would remove {listed(removed)}."
        )
    elif _columns(stored, ("key", "higher_is_worse")) != _columns(
        dimensions, ("key", "higher_is_worse")
    ) and (closed := framework.studies.filter(state=Study.State.CLOSED)):
        return (
            f"{framework.key} is used by a closed study ({listed(s.slug for s in closed)}), whose "
            "figures depend on the order and direction of its dimensions."
        )
    return ""


def are_preferences(dimensions: list[Fields]) -> bool:
    return any(one["type"] == "preference" for one in dimensions)


def _keeps_its_items(study: Study) -> bool:
    has_begun = Submission.objects.filter(rater__study=study).exists()
    return has_begun or study.has_chats or not study.is_open


def free_key(wanted: str) -> str:
    return next(key for key in _copy_keys(wanted) if not Framework.objects.filter(key=key).exists())


@transaction.atomic
def add_framework(
    fields: Fields, dimensions: list[Fields], made_by: User | None = None
) -> Framework:
    locks.lock_site()
    if not Framework.objects.get_or_create(key=fields["key"], defaults={"made_by": made_by})[1]:
        raise Refusal(f"there is already a framework with the key {fields['key']}.")
    return save_framework(fields, dimensions)[0]


@transaction.atomic
def save_framework(
    fields: Fields, dimensions: list[Fields], author: Author = COMMAND, *, reuse_copy: bool = False
) -> tuple[Framework, str]:
    """Create or update a framework, or save a copy if `why_unchangeable` gives a reason.

    Returns the framework, and the reason for the copy or an empty text. With `reuse_copy`, an
    earlier copy that has the same dimensions is updated, and no further copy is made.
    """
    fields = dict(fields)
    key = fields.pop("key")
    stored = _locked(key)
    if why := why_unchangeable(stored, dimensions, author) if stored else "":
        key = _earlier_copy(key, dimensions, author) if reuse_copy else free_key(key)
        fields["name"] = f"{fields['name'][:190]} ({key.rpartition('_')[2]})"
    fields["is_of_pairs"] = are_preferences(dimensions)
    framework, _ = Framework.objects.update_or_create(
        key=key, defaults=fields, create_defaults=fields | {"made_by": author.user}
    )
    old = _meanings(framework)
    framework.dimensions.exclude(key__in=[d["key"] for d in dimensions]).delete()
    numbered = dict(framework.dimensions.values_list("key", "option_keys"))
    for position, dimension in enumerate(dimensions):
        # Ratings store an option's place in `option_keys`, so new options go at its end.
        keys = _option_keys(dimension)
        kept = [key for key in numbered.get(dimension["key"], ()) if key in keys]
        places = {"position": position, "option_keys": list(dict.fromkeys([*kept, *keys]))}
        framework.dimensions.update_or_create(key=dimension["key"], defaults=dimension | places)
    framework.studies.update(revision=F("revision") + 1)
    if _meanings(framework) != old:
        for study in framework.studies.all():
            activity.changed(study, "Changed the framework's scales, options, order or directions.")
    if stored and not why and stored.is_of_pairs != framework.is_of_pairs:
        for study in framework.studies.all():
            setup.forget_items(study)
            study.bump_revision(everything=True)
    codebook.record_all(framework)
    return framework, why


def _meanings(framework: Framework) -> list[Any]:
    """List what figures depend on besides the wording, whose changes the codebook records."""
    return list(framework.dimensions.values_list(*_FIXED, "higher_is_worse", "option_keys"))


def _locked(key: str) -> Framework | None:
    """Return the framework, and block new answers under it until the transaction ends."""
    locks.lock_site()
    if framework := Framework.objects.filter(key=key).first():
        locks.lock_all_writes(*framework.studies.all())
    return framework


def _earlier_copy(wanted: str, dimensions: list[Fields], author: Author) -> str:
    """Return the key under which to save a copy of the framework `wanted`.

    The keys `<wanted>_2`, `<wanted>_3` and so on are tried in turn. The first is returned that is
    unused, or whose framework already has these dimensions and is the author's to change.
    """
    shape = (*_FIXED, "higher_is_worse")

    def fits(copy: Framework | None) -> bool:
        if copy and not author.may_change(copy):
            return False
        stored = list(copy.dimensions.values()) if copy else dimensions
        is_alike = _columns(stored, shape) == _columns(dimensions, shape)
        return is_alike and not _removed_options(stored, dimensions)

    return next(key for key in _copy_keys(wanted) if fits(_locked(key)))


def _copy_keys(wanted: str) -> Iterator[str]:
    return (f"{wanted[:74]}_{number}" for number in itertools.count(2))


def _columns(dimensions: Sequence[Mapping[str, Any]], names: tuple[str, ...]) -> list[list[Any]]:
    return [[dimension[name] for name in names] for dimension in dimensions]


def _option_keys(dimension: Mapping[str, Any]) -> list[str]:
    return [option["key"] for option in dimension["options"]]


def _removed_options(stored: Sequence[Mapping[str, Any]], dimensions: list[Fields]) -> list[str]:
    kept = {(one["key"], key) for one in dimensions for key in _option_keys(one)}
    return [key for one in stored for key in _option_keys(one) if (one["key"], key) not in kept]
