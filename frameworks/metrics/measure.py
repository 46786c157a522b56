"""Computing and storing metrics, in a command (`measure`) or as a worker's job (`begin`).

Only the conversations without a current measurement are measured.
"""

import json
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing

from django.db import transaction
from django_tasks import task

from frameworks import normalising, progress
from frameworks.jobs import lifecycle
from frameworks.llm import destinations, endpoints
from frameworks.metrics.kinds import (
    CHOICES,
    KINDS,
    LEXICAL,
    OF_REFERENCE,
    PERPLEXITY,
    REFUSED,
    Score,
    Scorer,
)
from frameworks.metrics.listed_models import ListedModel, chosen
from frameworks.metrics.texts import Texts, texts_in
from frameworks.models import Measurement, MeasuringRun, Metric, Study
from frameworks.models.database import bulk, locks
from frameworks.refusal import Refusal
from frameworks.wording import counted, listed, quoted

# Scores are stored every few seconds, in small batches: on SQLite, raters' saves wait meanwhile.
_STORING_SECONDS, _MOST_UNSTORED = 5, 2000
_COLUMNS = ("metric", "conversation", "value", "note", "terms", "digest")


def checked(study: Study, names: Sequence[str], labels: Sequence[str]) -> list[ListedModel]:
    """Check that the metrics `names` can be computed, and return the models that they need."""
    study.require_open()
    if unknown := [name for name in names if name not in CHOICES]:
        raise Refusal(f"There is no metric {quoted(unknown[0])}. There are {listed(CHOICES)}.")
    if not names:
        raise Refusal("Choose at least one metric.")
    if not study.conversations.singles().with_text().exists():
        raise Refusal(f"The study {study.slug} has no replies to measure. Generate or import some.")
    models = chosen(names, labels)
    for model in models:
        if model.endpoint:
            destinations.require_allowed(study, endpoints.named(model.endpoint))
    return models


def measure(study: Study, names: Sequence[str], labels: Sequence[str] = ()) -> Iterator[str]:
    """Compute these kinds of metric, and yield a summary of each metric when it is done."""
    models = checked(study, names, labels)
    _record_sending(study, models)
    yield from _compute(study, names, models)


def _record_sending(study: Study, models: list[ListedModel]) -> None:
    for model in models:
        if model.endpoint:
            what = f"replies and their references, for embeddings by {model.name},"
            destinations.record_sending(study, endpoints.named(model.endpoint), what)


def _compute(study: Study, names: Sequence[str], models: list[ListedModel]) -> Iterator[str]:
    progress.report("Reading the texts", 0, 1)
    texts = texts_in(study)
    for name in (one for one in LEXICAL if one in names):
        from frameworks.metrics import lexical

        yield _Measurer(study, texts, name, "", lexical.scorer(name, texts.values())).run()
    for model in models:
        progress.report(f"Loading {model.label}", 0, 1)
        yield from _with_model(study, texts, model)


def _with_model(study: Study, texts: dict[int, Texts], model: ListedModel) -> Iterator[str]:
    if model.endpoint:
        from frameworks.metrics.embeddings import EndpointSimilarity

        with closing(EndpointSimilarity(study, model)) as client:
            yield _Measurer(study, texts, model.metric, model.label, client).run()
        return
    from frameworks.metrics import local_models

    scorer = local_models.load(model)
    yield _Measurer(study, texts, model.metric, model.label, scorer).run()
    if model.metric == PERPLEXITY and any(one.reference for one in texts.values()):
        yield _Measurer(study, texts, OF_REFERENCE, model.label, scorer).run()


class _Measurer:
    """Computes and stores one metric for a study."""

    def __init__(
        self, study: Study, texts: dict[int, Texts], name: str, model: str, scorer: Scorer
    ) -> None:
        self._study, self._texts, self._scorer = study, texts, scorer
        self._name, self._kind, self._model = name, KINDS[name], model
        self._signature = f"{scorer.signature} {normalising.SIGNATURE}"
        self._digests = {pk: self._kind.digest(own) for pk, own in texts.items()}
        self._metrics = study.metrics.filter(kind=name, model=model)

    def run(self) -> str:
        """Measure the conversations that are new or changed, and return a summary."""
        was_other = self._metrics.exclude(signature=self._signature).exists()
        stored = Measurement.objects.filter(
            metric__in=self._metrics.filter(signature=self._signature)
        )
        # A text that the endpoint refused is tried again, as its limit may have been raised since.
        had = dict(stored.exclude(note=REFUSED).values_list("conversation", "digest"))
        left = [pk for pk in self._texts if had.get(pk) != self._digests[pk]]
        if "reference" in self._kind.reads:  # A scorer then has to read each reference only once.
            left.sort(key=lambda pk: self._texts[pk].reference)
        unstored: dict[int, Score] = {}
        notes, size, stored_at = Counter[str](), self._scorer.batch_size, time.monotonic()
        for start in range(0, len(left), size):
            try:
                progress.report(f"Measuring {self._name}", start, len(left))
                scores = self._scores(left[start : start + size])
            except Refusal:
                self._store(unstored)
                raise
            unstored |= scores
            notes.update(one.note for one in scores.values() if one.note)
            if len(unstored) >= _MOST_UNSTORED or time.monotonic() > stored_at + _STORING_SECONDS:
                self._store(unstored)
                unstored, stored_at = {}, time.monotonic()
        self._store(unstored)
        sentences = [
            f"{self._metrics.first() or self._name}: {counted(len(left), 'conversation')} read, "
            f"and {len(self._texts) - len(left):,} already measured.",
            "Its signature has changed, so all were measured again." if was_other else "",
            *(f"{note} ({count:,})." for note, count in notes.items()),
        ]
        return " ".join(filter(None, sentences))

    def _scores(self, pks: list[int]) -> dict[int, Score]:
        scores = {pk: Score(None, self._kind.why_unmeasured(self._texts[pk])) for pk in pks}
        wanted = {pk: self._texts[pk] for pk in pks if not scores[pk].note}
        if self._name == OF_REFERENCE:
            wanted = {pk: Texts(one.context, one.reference) for pk, one in wanted.items()}
        found = self._scorer.score(list(wanted.values())) if wanted else []
        return scores | dict(zip(wanted, found, strict=True))

    def _store(self, scores: dict[int, Score]) -> None:
        if not scores:
            return
        rows = {
            pk: (value, note, json.dumps(terms, ensure_ascii=False), self._digests[pk])
            for pk, (value, note, terms) in scores.items()
        }
        with transaction.atomic():
            locks.lock_study(self._study)
            # A conversation may have been deleted since it was read, by a withdrawal or an undo.
            kept = list(self._study.conversations.filter(pk__in=rows).values_list("pk", flat=True))
            if not kept:
                return
            metric = self._metric()
            bulk.erase(metric.measurements.filter(conversation__in=kept))
            bulk.insert(
                Measurement, _COLUMNS, [(metric.pk, pk, *rows[pk]) for pk in kept], many=True
            )
            self._study.bump_revision(everything=True)

    def _metric(self) -> Metric:
        """Find or make the stored metric. If its signature has changed, delete its measurements."""
        if (metric := self._metrics.first()) is None:
            taken = {name.casefold() for name in self._study.metrics.values_list("name", flat=True)}
            name = self._name
            while name.casefold() in taken:
                name = f"{name}@{self._model or 'attune'}"
            metric = Metric(study=self._study, name=name, kind=self._name, model=self._model)
        elif metric.signature != self._signature:
            bulk.erase(metric.measurements.all())
        metric.signature = self._signature
        metric.save()
        return metric


@transaction.atomic
def begin(study: Study, names: Sequence[str], labels: Sequence[str]) -> None:
    """Queue a job that computes the metrics `names`, with the listed models `labels`."""
    _record_sending(study, checked(study, names, labels))
    locks.lock_study(study)
    if study.measuring_runs.filter(state__in=MeasuringRun.BUSY).exists():
        raise Refusal("This study is already being measured. Wait for that, or cancel it.")
    study.measuring_runs.all().delete()
    order = {"metrics": list(names), "models": list(labels)}
    lifecycle.queue(study.measuring_runs.create(order=order, in_background=True), work)


@task(queue_name="metrics")
def work(pk: int, attempt: int) -> None:
    lifecycle.run(MeasuringRun, pk, attempt, _measure)


def _measure(run: MeasuringRun) -> None:
    summary, names = [], run.order["metrics"]
    for sentence in _compute(run.study, names, checked(run.study, names, run.order["models"])):
        summary.append(sentence)
        lifecycle.update(run, summary=summary)
