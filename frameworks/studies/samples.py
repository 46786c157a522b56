"""Samples of a study's conversations: drawing them, and giving them to raters.

A hash of the seed and a conversation's id gives each conversation a random number, and a sample
takes the lowest numbers in each stratum. So a seed gives the same sample on any computer and in any
order of import. Extending a sample gives the same result as drawing the larger sample at the start.
"""

import hashlib
import secrets
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from django.db import transaction
from django.db.models import Count, Q
from django.utils import timezone

from frameworks.models import (
    Drawn,
    Kind,
    Phase,
    Rater,
    Sample,
    Status,
    Study,
    Submission,
    match_key,
)
from frameworks.models.conversation import ConversationQuerySet
from frameworks.models.database import locks
from frameworks.refusal import Refusal
from frameworks.studies import activity, gold_sets, pairs
from frameworks.studies.fields import Fields, Values, as_groups, read_fields
from frameworks.studies.systems import named_field
from frameworks.wording import counted, listed, quoted

LARGEST_SEED = 2**63 - 1


def named(study: Study, name: str) -> Sample:
    samples = {sample.name: sample for sample in study.samples.all()}
    if (key := match_key(name.strip())) not in samples:
        hint = f"It has {listed(samples)}." if samples else "Draw one under Conversations."
        raise Refusal(f"The study {study.slug} has no sample {quoted(name)}. {hint}")
    return samples[key]


def fields_of(study: Study) -> Fields:
    """Return the fields over which a sample can be spread."""
    return pairs.systems_field(study) | read_fields(study)


@transaction.atomic
def draw(
    study: Study, name: str, size: int, field: str | None = None, seed: int | None = None
) -> Sample:
    """Draw a sample, or change the sample that has this name.

    A `field` or `seed` of None keeps the sample's present one. A larger size extends the sample,
    and any other change draws it again.
    """
    locks.lock_all_writes(study)
    name = match_key(name.strip())
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise Refusal("A sample's name is one line of 1 to 100 characters.")
    if seed is not None and not 0 <= seed <= LARGEST_SEED:
        raise Refusal("The seed must be a whole number from 0, of up to 18 digits.")
    new = Sample(study=study, name=name, seed=secrets.randbelow(1_000_000))
    sample = study.samples.filter(name=name).first() or new
    old = _draw_of(sample) if sample.pk else {}
    field = sample.field if field is None else field
    field, values = named_field(study, fields_of(study), field) if field else ("", {})
    seed = sample.seed if seed is None else seed
    if (field, seed) != (sample.field, sample.seed) or size < sample.size:
        if sample.pk:
            _require_unrated(sample, "drawn again")
            sample.drawn.all().delete()
        sample.field, sample.seed, sample.draws = field, seed, []
    if size != sample.size or not size:
        _extend(sample, size, as_groups(values))
        activity.changed_values(study, f"Drew sample no. {sample.pk}", old, _draw_of(sample))
        study.bump_revision()
    return sample


def _draw_of(sample: Sample) -> dict[str, object]:
    return {"size": sample.size, "seed": sample.seed, "spread over": sample.field}


def _raters_of(sample: Sample) -> dict[str, object]:
    raters = activity.numbers(sample.raters.all())
    return {"raters": raters, "raters each": sample.raters_each, "mixed in": sample.is_mixed_in}


@transaction.atomic
def delete(sample: Sample) -> None:
    locks.lock_all_writes(sample.study)
    _require_unrated(sample, "deleted")
    activity.changed(sample.study, f"Deleted sample no. {sample.pk}.")
    sample.delete()
    sample.study.bump_revision()


def leave_out(study: Study, items: ConversationQuerySet) -> None:
    """Take items that are about to be erased out of each sample, and out of its population.

    What remains of a stratum's draw is a random sample of what remains of that stratum, so each
    chance is counted again. The caller holds the study's locks.
    """
    gone = set((items.with_text() if study.with_text else items).values_list("pk", flat=True))
    gone &= set(study.items.filter(pk__in=items).values_list("pk", flat=True))
    for sample in study.samples.all():
        drawn, lasts = list(sample.drawn.all()), sorted(one["last"] for one in sample.draws)
        values = as_groups(fields_of(study).get(sample.field, {})) if sample.field else {}
        strata = {pk: values.get(pk, "") for pk in gone}
        strata |= {one.conversation_id: one.stratum for one in drawn}
        parts = {pk: (own.casefold(), bisect_left(lasts, pk)) for pk, own in strata.items()}
        kept = [one for one in drawn if one.conversation_id not in gone]
        if not kept:
            sample.delete()
            continue
        before, after = (Counter(parts[d.conversation_id] for d in own) for own in (drawn, kept))
        lost = Counter(parts[pk] for pk in gone)
        for one in kept:
            part = parts[one.conversation_id]
            size = round(before[part] / one.chance) - lost[part]
            one.chance = after[part] / max(size, after[part])
        Drawn.objects.bulk_update(kept, ["chance"], batch_size=1000)
        for draw in sample.draws:
            draw["size"] -= sum(one.conversation_id in gone for one in drawn[: draw["size"]])
            draw["population"] -= sum(pk <= draw["last"] for pk in gone)
        sample.save(update_fields=["draws"])


def is_rated(sample: Sample) -> bool:
    """Whether the sample has ratings that could serve as its reference ("gold") answers.

    Such a sample may not be drawn again, so that a researcher cannot redraw until the result suits
    them. An LLM judge's ratings do not count, and nor do ratings that a crowd gave before the first
    draw.
    """
    could_be_gold = (
        Q(rater__samples=sample)
        | Q(rater__gold_sets__isnull=False)
        | Q(rater__kind=Kind.EXPERT)
        | Q(rater__kind=Kind.CROWD, submitted_at__gte=sample.draws[0]["at"])
    )
    rated = Submission.objects.filter(conversation__drawn__sample=sample, status=Status.SUBMITTED)
    return rated.filter(could_be_gold).exists()


def _require_unrated(sample: Sample, action: str) -> None:
    if is_rated(sample):
        spread = f", evenly across {sample.field}" if sample.field else ""
        raise Refusal(
            f"The sample {sample} has been rated, so it cannot be {action}. It has "
            f"{counted(sample.size, sample.study.item_word)}{spread}, with the seed "
            f"{sample.seed}. Give a larger size to extend it, or draw another under a new name."
        )


def _extend(sample: Sample, size: int, values: Values) -> None:
    """Add conversations until the sample has this size, evenly across the strata in `values`."""
    study = sample.study
    # Draw only conversations that have text, unless none has. Such a study was rated elsewhere, and
    # only its ratings were imported.
    among = study.items.with_text() if study.with_text else study.items
    keys = dict(among.values_list("pk", "match_key"))
    strata = {pk: values.get(pk, "") for pk in keys}
    before = dict(sample.drawn.values_list("conversation", "stratum")) if sample.pk else {}
    _check_extension(sample, size, strata, before)

    numbers = {pk: hashlib.sha256(f"{sample.seed}:{k}".encode()).digest() for pk, k in keys.items()}
    counts, ranks = Counter(strata[pk] for pk in before), {}
    for pk in sorted(keys.keys() - before.keys(), key=numbers.__getitem__):
        counts[strata[pk]] += 1
        ranks[pk] = counts[strata[pk]]
    # Take one conversation from each stratum, then a second from each, and so on.
    chosen = [*before, *sorted(ranks, key=ranks.__getitem__)][:size]

    now = timezone.now().isoformat()
    sample.draws.append({"at": now, "size": size, "population": len(keys), "last": max(keys)})
    sample.save()
    chances = _chances(chosen, strata, [one["last"] for one in sample.draws])
    sample.drawn.all().delete()
    Drawn.objects.bulk_create(
        (
            Drawn(sample=sample, conversation_id=pk, stratum=strata[pk], chance=chances[pk])
            for pk in chosen
        ),
        batch_size=1000,
    )


def _check_extension(sample: Sample, size: int, strata: Values, before: Values) -> None:
    items = f"{sample.study.item_word}s"
    if not 0 < size <= len(strata):
        remedy = "Make" if sample.study.has_pairs else "Import"
        raise Refusal(
            f"The size must be from 1 to {len(strata):,}, the {items} that can be drawn."
            if strata
            else f"There are no {items} to draw from. {remedy} some first."
        )
    if size < (count := len(set(strata.values()))):
        raise Refusal(
            f"{quoted(sample.field)} divides the {items} into {count:,} groups, so a sample "
            f"of {size:,} would leave some out. Draw more, or choose another field."
        )
    if any(strata.get(pk, "\0").casefold() != was.casefold() for pk, was in before.items()):
        raise Refusal(
            f"The {items} of the sample {sample} have changed since it was drawn, so it "
            "cannot be extended. Draw another under a new name."
        )


def _chances(chosen: list[int], strata: Values, lasts: list[int]) -> dict[int, float]:
    """Return each chosen conversation's chance of being drawn: number drawn / stratum size.

    `lasts` holds the highest primary key at each draw. Conversations that were imported between two
    draws missed the earlier draw, so their share is counted separately.
    """
    lasts = sorted(lasts)
    parts = {pk: (stratum, bisect_left(lasts, pk)) for pk, stratum in strata.items()}
    drawn, sizes = Counter(parts[pk] for pk in chosen), Counter(parts.values())
    return {pk: drawn[parts[pk]] / sizes[parts[pk]] for pk in chosen}


# Giving a sample to raters, and what a manager should know about it


@transaction.atomic
def give(
    sample: Sample, raters: Sequence[Rater], each: int | None = None, is_mixed_in: bool = False
) -> None:
    """Assign the sample to these raters.

    `each` is how many of them rate each conversation, by default all of them. With `is_mixed_in`,
    the sample is mixed into their other work. Without it, they get no conversations from outside
    their samples.
    """
    locks.lock_all_writes(sample.study)
    if not_people := [r.name for r in raters if r.kind == Kind.LLM or r.pooled]:
        raise Refusal(
            f"A sample is given to people, and not to {listed(not_people)}. "
            "To have a judge rate it, choose the sample when you run the judge."
        )
    if each is not None and not 0 < each <= len(raters):
        raise Refusal(
            f"The sample has {counted(len(raters), 'rater')}, so a conversation cannot have "
            f"{each:,} of them. Choose more raters, or fewer for each conversation."
        )
    old = _raters_of(sample)
    sample.raters.set(raters)
    sample.raters_each, sample.is_mixed_in = each, is_mixed_in
    sample.save(update_fields=["raters_each", "is_mixed_in"])
    activity.changed_values(
        sample.study, f"Gave out sample no. {sample.pk}", old, _raters_of(sample)
    )
    if not is_mixed_in:
        _take_back_other_work(raters)
    sample.study.bump_revision()


def _take_back_other_work(raters: Sequence[Rater]) -> None:
    """Cancel the raters' empty drafts of conversations that are not in one of their samples."""
    for rater in raters:
        untouched = rater.submissions.filter(
            status=Status.DRAFT, phase__in=[Phase.MAIN, Phase.CHECK], draft__isnull=True
        )
        untouched.exclude(conversation__drawn__sample__raters=rater).update(status=Status.LAPSED)


def description(sample: Sample) -> str:
    population, spread = sample.draws[-1]["population"], ""
    if sample.field:
        counts = sample.drawn.values_list("stratum").annotate(n=Count("pk")).order_by("stratum")
        sizes = (f"{n:,} with {quoted(value) if value else 'no value'}" for value, n in counts)
        spread = f", evenly across {sample.field} ({listed(sizes, 6)})"
    every = counted(population, sample.study.item_word)
    return f"{sample.size:,} of {every}, drawn at random{spread}, with the seed {sample.seed}."


def thin_coverage(sample: Sample) -> Iterator[str]:
    """Yield a warning if the sample has too few of the conversations added after its first draw."""
    last_draw, weights = sample.draws[-1], defaultdict(list)
    for stratum, chance in sample.drawn.values_list("stratum", "chance"):
        weights[stratum].append(1 / chance)
    added = sample.study.items.filter(pk__gt=last_draw["last"]).count()
    # The weights add up to the number of conversations that the sample represents.
    if added := added + last_draw["population"] - round(sum(map(sum, weights.values()))):
        yield (
            f"The sample does not cover {counted(added, sample.study.item_word)} added since it "
            "was first drawn, so extend it"
        )
    # Warn if, in any stratum, Kish's effective sample size is under half of the number drawn.
    if any(2 * sum(own) ** 2 < len(own) * sum(w * w for w in own) for own in weights.values()):
        yield (
            f"The sample has few of the {sample.study.item_word}s added since it was first drawn. "
            "They weigh heavily and widen the intervals, so extend it"
        )


def warnings(sample: Sample) -> Iterator[str]:
    """Yield each reason why the sample would not give gold that represents the whole study."""
    study, raters = sample.study, list(sample.raters.counted())
    yield from (f"{caution}." for caution in thin_coverage(sample))
    if not raters:
        return
    each, gold = sample.raters_each or len(raters), gold_sets.chosen(study)
    members = list(gold.members.counted()) if gold else []
    if gold is None:
        yield "The study has no gold set. To use these ratings as gold, make one of its raters."
    elif outside := [rater.name for rater in raters if rater not in members]:
        yield f"The gold set {gold} does not have {listed(outside)}, so their ratings are not gold."
    elif each < (needed := gold.members_needed(len(members))):
        yield (
            f"The gold set {gold} needs {needed} members on a {study.item_word}, and the sample "
            f"gives it {each}, so there will be no gold. Set “Members needed” to {each}."
        )
    is_capped = study.rater_cap and not (study.panel_apart and set(raters) <= set(members))
    if is_capped and (study.rater_cap or 0) * len(raters) < sample.size * each:
        yield (
            f"A rater gets at most {study.rater_cap:,} {study.item_word}s, too few to finish it. "
            "Raise the cap under Settings, or give it to more raters."
        )


def rated_counts(sample: Sample) -> dict[int, int]:
    """Count the conversations of the sample that each rater has submitted."""
    rated = Submission.objects.filter(conversation__drawn__sample=sample, status=Status.SUBMITTED)
    return dict(rated.values_list("rater").annotate(n=Count("pk")).order_by())
