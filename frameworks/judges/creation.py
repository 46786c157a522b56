"""Making a judge. Once made, its model and prompt never change."""

from dataclasses import dataclass, fields, replace

from django.db import transaction
from django.db.models import Q

from frameworks.judges import prompts
from frameworks.judges.example_contexts import pairs_near
from frameworks.llm import destinations, endpoints
from frameworks.models import Conversation, Judge, Kind, Rater, Study
from frameworks.models.database import locks
from frameworks.models.judge import LONGEST_EXAMPLE
from frameworks.refusal import Refusal
from frameworks.studies.raters import clean_name
from frameworks.wording import listed

DEFAULT_WINDOW = 10
_RANGES = {
    "examples": (0, 20),
    "repeats": (1, 25),
    "window": (0, 1000),
    "temperature": (0, 2),
    "max_tokens": (16, 200_000),
}


@dataclass
class Recipe:
    """The settings from which a judge is made."""

    endpoint: str
    model: str
    template: str = prompts.TEMPLATE
    examples: int = 3
    repeats: int = 1
    temperature: float = 0
    max_tokens: int = 2000
    window: int | None = None  # If turns are rated, a new judge gets `DEFAULT_WINDOW` for None.

    @classmethod
    def of(cls, judge: Judge) -> "Recipe":
        given = {field.name: getattr(judge, field.name) for field in fields(cls)}
        return replace(cls(**given), examples=len(judge.examples))

    def check(self) -> None:
        self.template = prompts.checked(self.template, with_examples=self.examples > 0)
        endpoints.named(self.endpoint)
        endpoints.check_model_name(self.model)
        for name, (low, high) in _RANGES.items():
            if (value := getattr(self, name)) is not None and not low <= value <= high:
                raise Refusal(f"Give {name.replace('_', ' ')} from {low} to {high:,}.")


def draft(study: Study, name: str, recipe: Recipe) -> Judge:
    """Make a judge without storing it, so that its prompts and cost can be looked at first."""
    recipe.check()
    destinations.require_within_limit(study, recipe.endpoint)
    rater = Rater(study=study, name=clean_name(name), kind=Kind.LLM)
    _require_unused_name(rater)
    window = recipe.window
    if study.framework.is_by_turn:
        window = DEFAULT_WINDOW if window is None else window
    elif window is not None:
        raise Refusal(f"A window is for questions on turns, and {study.slug} has none.")
    picked: list[Conversation] = []
    shown: dict[str, list[prompts.Example]] = {}
    if recipe.examples:
        from frameworks.judges import examples

        picked, shown = examples.chosen(study, recipe.examples)
        if not any(shown.values()):
            raise Refusal(
                f"No gold can serve as an example: the conversations have over {LONGEST_EXAMPLE:,} "
                "characters, or the panel is tied on them. Ask for 0 examples."
            )
    parts = {
        name: prompts.parts_for(study, name, shown.get(name, []), window)
        for name in prompts.asked_in(study)
    }
    keys = [conversation.match_key for conversation in picked]
    fixed = {"examples": keys, "codebook": study.codebook_number, "window": window}
    return Judge(rater=rater, parts=parts, **vars(recipe) | fixed)


@transaction.atomic
def store(judge: Judge) -> None:
    locks.lock_study(judge.rater.study)
    _require_unused_name(judge.rater)
    study, is_shown = judge.rater.study, Q(match_key__in=judge.examples)
    near = study.conversations.filter(is_shown | Q(pk__in=pairs_near(study, is_shown)))
    if near.filter(is_set_aside=True).exists():
        raise Refusal("One of its examples has just been set aside. Make the judge again.")
    judge.rater.save()
    judge.save()
    judge.rater.study.bump_revision()


def require_same(judge: Judge, recipe: Recipe) -> None:
    """Refuse if the recipe differs from the judge's settings in anything but `max_tokens`.

    With other settings it would be a different rater, whose ratings must not mix with this one's.
    """
    recipe.check()
    stored = vars(Recipe.of(judge))
    changed = [name for name, value in vars(recipe).items() if value != stored[name]]
    if names := [name.replace("template", "prompt") for name in changed if name != "max_tokens"]:
        raise Refusal(
            f"The judge {judge} was made with other settings ({listed(names)}), and its ratings "
            "would mix with the new ones. Give the variant a name of its own."
        )


def _require_unused_name(rater: Rater) -> None:
    if namesake := rater.study.raters.filter(name__iexact=rater.name).first():
        raise Refusal(
            f"This study already has a rater {namesake.name}. Give the judge another name."
        )
