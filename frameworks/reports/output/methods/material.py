"""The methods' paragraph on the framework, the conversations, and where those came from."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from math import comb
from statistics import median
from typing import Any

import numpy as np
from django.db.models import QuerySet

from frameworks.llm.model_versions import model_that_answered
from frameworks.models import (
    Allocation,
    Assistant,
    Chat,
    ChatReply,
    GeneratedReply,
    Judge,
    Origin,
    Status,
    Study,
    Submission,
)
from frameworks.reports.data import fields
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.data.participants import participants_in
from frameworks.reports.data.sample_weights import sample_of
from frameworks.reports.results import outcomes
from frameworks.reports.results.preferences import matches_in
from frameworks.reports.results.sources import people_in
from frameworks.studies import samples
from frameworks.studies.erasing import records
from frameworks.studies.fields import in_natural_order
from frameworks.wording import counted, listed, quoted

_EVERY_NAME = 1000  # A paper must name every system and metric, so these lists are never cut short.


def what_was_rated(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    if study.is_demo:
        yield (
            "This is a demo: its conversations are made up, and the ratings that came with it are "
            f"{study.demo_ratings}."
        )
    yield _conversations_and_framework(analysis)
    yield from _questions(analysis)
    if study.pk is None:  # A ratings file holds nothing more.
        return
    if study.source == Study.Source.PUBLISHED or study.origin.get("is_published"):
        yield "The study was loaded from the published data of Kumar et al. (2025)."
    yield from _pairs(analysis) if study.has_pairs else ()
    yield from _chats(analysis) if study.has_chats else ()
    if erased := records.count_erased(study):
        yield f"The team erased {counted(erased, 'conversation')}, which no figure includes."
    yield from _generated_replies(study)
    yield from _metrics(analysis)
    yield from _sample(analysis)
    yield from _codebook(analysis)


def _conversations_and_framework(analysis: Analysis) -> str:
    study, rated = analysis.study, analysis.rated_dimensions
    framework = ""
    if study.pk is not None:
        worded = study.worded_framework
        source = worded.source.strip().removesuffix(".")
        framework = f"the {worded.name} framework{source and f' ({source})'}"
    if not rated:
        return f"No ratings count yet. {framework and f'The study uses {framework}.'}"
    dimensions = counted(len({one.key for one in rated}), "dimension")
    scales = list(dict.fromkeys("{} to {}".format(*one.scale) for one in rated if one.has_mean))
    on = f"on {'scales' if len(scales) > 1 else 'a scale'} of {listed(scales)}"
    if not all(one.has_mean for one in rated):
        on = f"in categories and {on}" if scales else "in categories"
    if any(one.is_preference for one in rated):
        on = "by which of the two was better"
    levels = {
        frozenset([True]): " turn by turn",
        frozenset([True, False]): " turn by turn and as a whole",
    }.get(frozenset(one.is_of_turns for one in rated), "")
    return (
        f"{_conversations(analysis)} rated{levels} on {dimensions}"
        f"{framework and f' of {framework}'}, {on}."
    )


def _questions(analysis: Analysis) -> Iterator[str]:
    """Describe each category, and each scale that is of the seeker's turns or has a condition."""
    if any(one.is_preference for one in analysis.rated_dimensions):
        yield "A win scored 1, a tie ½ and a loss 0, by system and never by side."
    if untied := [one.label for one in analysis.rated_dimensions if not one.allows_ties]:
        yield f"No tie could be given on {listed(untied)}."
    levels: dict[str, list[AtLevel]] = defaultdict(list)
    for one in analysis.rated_dimensions:
        levels[one.key].append(one)
    for own in levels.values():
        if all(map(outcomes.is_averaged, own)):
            continue
        first, items = own[0], listed(map(outcomes.items_of, own))
        condition = outcomes.condition_of(analysis, first)
        yield (
            f"{first.label} ({first.answers.summary}) was asked of {items}"
            f"{condition and f', only {condition}'}."
        )


def _conversations(analysis: Analysis) -> str:
    """Return the start of a sentence, such as “In all, 50 conversations (median 4 turns) were”."""
    count, length = analysis.conversation_count, ""
    conversations = counted(count, "conversation")
    if any(one.is_preference for one in analysis.dimensions):
        every = len(analysis.snapshot.conversations.by_number)
        some = f"{count:,} of " * (every > count)
        conversations = f"{some}{counted(every, 'pair')} of conversations"
    elif analysis.study.pk is not None:
        turns = dict(analysis.study.conversations.values_list("pk", "turn_count"))
        rated = analysis.conversations_of_any(analysis.active_raters).tolist()
        if len(turns) > count:
            conversations = f"{count:,} of {len(turns):,} conversations"
        # A conversation whose text was never imported has no known length.
        if all(lengths := [turns.get(pk, 0) for pk in rated]):
            length = f" (median length {median(lengths):g} turns)"
            if len(set(lengths)) == 1:
                length = f" of {counted(lengths[0], 'turn')}"
    return f"In all, {conversations}{length} {'was' if count == 1 else 'were'}"


def _pairs(analysis: Analysis) -> Iterator[str]:
    """Say which systems the rated pairs compared, and on which sides people saw them."""
    matches, rated = matches_in(analysis), analysis.conversations_of_any(analysis.active_raters)
    grouping = matches.grouping
    is_rated = np.isin(grouping.conversations, rated)
    if twos := [matches.systems[at] for at in np.unique(grouping.groups[is_rated])]:
        systems = sorted({one for two in twos for one in two}, key=in_natural_order)
        possible, which = comb(len(systems), 2), ""
        if possible > 1:
            which = "all" if len(twos) == possible else f"{len(twos):,} of the"
            which = f", in {which} {possible:,} combinations of two"
        yield f"The pairs compared the systems {listed(systems, _EVERY_NAME)}{which}."
        yield from (
            f"{note.replace('Left out:', 'Win rates left out')}." for note in matches.left_out
        )
    done = Submission.objects.filter(rater__in=people_in(analysis), status=Status.SUBMITTED)
    if drawn := done.filter(origin=Origin.BROWSER, is_swapped__isnull=False).count():
        yield (
            f"{'People' if drawn == done.count() else 'In Attune, people'} saw the two side by "
            "side, without their systems' names, and the sides were drawn at random for each "
            "person and pair."
        )


def _chats(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    allocated = Allocation.objects.filter(rater__study=study)
    analysed = allocated.filter(rater__in=participants_in(analysis))
    if not allocated.exists():
        return
    given, kept = (
        Counter(own.values_list("assistant", flat=True)) for own in (allocated, analysed)
    )
    assistants = study.assistants.filter(pk__in=given)
    # Only an allocation that Attune made has a block. An imported data set may lack its drop-outs.
    in_blocks = allocated.exclude(block=None).count()
    sizes = "{0:,} allocated, {1:,} analysed" if in_blocks else "{1:,} analysed"
    arms = (f"{one} ({sizes.format(given[one.pk], kept[one.pk])})" for one in assistants)
    yield f"Each participant had one assistant to chat with: {listed(arms, _EVERY_NAME)}."
    if in_blocks:
        some = "" if in_blocks == given.total() else f" of {counted(in_blocks, 'participant')}"
        yield (
            f"Allocation{some} was blind, in random blocks that held each assistant once "
            f"(seed {study.chat_settings.seed})."
        )
    replies = ChatReply.objects.filter(to__chat__rater__study=study)
    for one in assistants.exclude(model=""):
        model = model_and_temperature(one, replies.filter(to__chat__assistant=one))
        yield f"The assistant {one} was {model}."
    if failed := replies.filter(state=ChatReply.State.FAILED).count():
        yield f"Of {replies.count():,} tries at a reply, {failed:,} failed."
    emptied = Chat.objects.filter(rater__study=study).exclude(withdrawn_at=None)
    by_team = records.erased_from(study)
    if withdrawn := sum(records.hash_of_id(one.key) not in by_team for one in emptied):
        yield f"Participants withdrew {counted(withdrawn, 'chat')}."


def _generated_replies(study: Study) -> Iterator[str]:
    assistants = Assistant.objects.filter(study__in=study.rounds, generated__failure="")
    for assistant in assistants.distinct():
        answered = assistant.generated.filter(failure="")
        retried = answered.filter(failed_tries__gt=0).count()
        yield (
            f"The system {assistant} was {model_and_temperature(assistant, answered)}, and replied "
            f"once to each of {counted(answered.count(), 'context')}"
            + (f", to {retried:,} of them only after a failure." if retried else ".")
        )
    yield from (f"{text}." for text in GeneratedReply.objects.failures_in(study).values())


def model_and_temperature(asked: Judge | Assistant, replies: QuerySet[Any]) -> str:
    is_default = asked.temperature is None or "temperature" in asked.refused
    at = "its default temperature" if is_default else f"temperature {asked.temperature:g}"
    return f"{model_that_answered(asked.model, replies)} at {at}"


def _metrics(analysis: Analysis) -> Iterator[str]:
    metrics = fields.scores_of(analysis)
    if signatures := {one.name: one.signature.split() for one in metrics if one.kind}:
        # A part that ends every signature, such as how the text was normalised, is given once.
        endings = {tuple(parts[1:][-1:]) for parts in signatures.values()}
        shared = endings.pop() if len(endings) == 1 < len(signatures) else ()
        each = (f"{n} ({' '.join(s[: len(s) - len(shared)])})" for n, s in signatures.items())
        ending = "".join(f", all with {part}" for part in shared)
        yield f"Each conversation's last reply was measured by {listed(each, _EVERY_NAME)}{ending}."
    if imported := [one.name for one in metrics if not one.kind]:
        yield f"Measurements of {listed(imported, _EVERY_NAME)} were computed elsewhere."


def _sample(analysis: Analysis) -> Iterator[str]:
    if not (drawn := sample_of(analysis)):
        return
    sample = drawn.sample
    yield f"The sample {quoted(sample.name)} was {samples.description(sample)}"
    if len(sample.draws) > 1:
        sizes = listed((f"{one['size']:,}" for one in sample.draws), _EVERY_NAME)
        yield f"It was drawn in steps, to {sizes}."
    if analysis.members and drawn.without_gold:
        yield f"Of that sample, {drawn.with_gold:,} had gold."


def _codebook(analysis: Analysis) -> Iterator[str]:
    study = analysis.study
    if study.previous_round:
        yield f"This was round {len(study.rounds)} of rating."
    yield analysis.provenance.versions_note
    yield analysis.added_options.note(analysis.categories)
    if examples := set().union(*study.example_keys.values()):
        yield (
            f"The codebook had {counted(len(examples), f'rated example {study.item_word}')}; "
            "ratings of an example counted only if they were made before it became one."
        )
    if discussed := study.conversations.exclude(discussed_at=None).count():
        yield f"After rating them, the panel could discuss {counted(discussed, study.item_word)}."
