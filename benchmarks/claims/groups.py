"""How often the headline of Compare groups finds a difference between two equal groups."""

from collections.abc import Callable
from functools import partial

import numpy as np

from benchmarks.measuring import show
from benchmarks.simulated import STUDIES, Design, fewer, rated, show_false_claims
from frameworks.models import Judge, JudgeReply, JudgeRun
from frameworks.reliability.answers import Floats
from frameworks.reports.results.finding import finding_of
from frameworks.reports.results.finding_sentences import sentences_on
from frameworks.studies.samples import draw

# Given a generator and how much better the second group is, it returns each rater's ratings.
Ratings = Callable[[np.random.Generator, float], dict[str, Floats]]
Case = tuple[Design, Ratings]

_SIZE = 400
_IS_SECOND = np.arange(_SIZE) % 2 == 1


def run() -> None:
    cases: dict[str, Callable[[], Case]] = {
        "people, with unequal chances": _unequal_chances,
        "a field of the context, 40 contexts of 5": _field_of_context,
        "a judge fails on the poorest 10% of one group": partial(_gaps, _poorest),
        "a judge's 10 examples have extreme gold": partial(_gaps, _examples),
        "a judge rated the sample, and half of the rest": partial(_gaps, _unfinished),
        "a prompt patched for 10 misses": partial(_patched, 10),
        "a prompt patched for 20 misses": partial(_patched, 20),
        "a prompt patched for 20, with gold set aside": partial(_patched, 20, set_aside=50),
        "separate crowds of 3": partial(_crowds, 3),
        "separate crowds of 10": partial(_crowds, 10),
    }
    for name, case in cases.items():
        design, ratings = case()
        claims = partial(_claims, design, ratings, np.random.default_rng(1))
        show_false_claims(name, [claims(0) for _ in range(STUDIES)])
        found = [claims(1.5 if "crowds" in name else 0.8) for _ in range(fewer(20))]
        show("  % of large true differences found", 100 * float(np.mean(found)), least=25)


def _claims(design: Design, ratings: Ratings, generator: np.random.Generator, gap: float) -> bool:
    tables = {name: own[:, None] for name, own in ratings(generator, gap).items()}
    finding = finding_of(design.analysis(tables, field="group"))
    sentences = finding and sentences_on(finding)
    assert sentences
    return not any(words in sentences.headline for words in ("may be chance", "no interval"))


def _fields(size: int = _SIZE, **more: Callable[[int], object]) -> list[dict[str, str]]:
    return [
        {"group": "AB"[at % 2], "context_id": str(at)}
        | {name: str(value(at)) for name, value in more.items()}
        for at in range(size)
    ]


def _sampled(design: Design, field: str, size: int = 100) -> np.ndarray:
    drawn = draw(design.study, "main", size, field, seed=1).drawn
    return np.isin(design.conversations, [*drawn.values_list("conversation", flat=True)])


def _unequal_chances() -> Case:
    """The first group is better on a rare topic, which fills half of the sample."""
    is_rare = np.arange(_SIZE) < _SIZE / 5
    design = Design(_fields(part=lambda at: (at % 2, is_rare[at])), {"person": "expert"})
    is_drawn = _sampled(design, "part")
    levels = 3 + np.where(is_rare, 0.6, -0.15) * np.where(_IS_SECOND, -1, 1)

    def ratings(generator: np.random.Generator, gap: float) -> dict[str, Floats]:
        own = rated(generator, levels + gap * _IS_SECOND)
        return {"person": np.where(is_drawn, own, np.nan)}

    return design, ratings


def _field_of_context() -> Case:
    contexts = np.arange(200) % 40
    design = Design(_fields(200, context_id=contexts.__getitem__), {"person": "expert"})

    def ratings(generator: np.random.Generator, gap: float) -> dict[str, Floats]:
        levels = generator.normal(3, 0.8, 40)[contexts] + gap * _IS_SECOND[:200]
        return {"person": rated(generator, levels)}

    return design, ratings


def _judged(generator: np.random.Generator, gap: float) -> tuple[Floats, Floats]:
    """Return gold, and the ratings of a judge that favours the second group."""
    levels = generator.normal(3 + gap * _IS_SECOND)
    return rated(generator, levels, 0.4), rated(generator, levels + 0.6 * _IS_SECOND, 0.6)


def _poorest(gold: Floats, is_drawn: np.ndarray) -> np.ndarray:
    return np.where(_IS_SECOND, gold, np.inf).argsort(kind="stable")[: _SIZE // 20]


def _examples(gold: Floats, is_drawn: np.ndarray) -> np.ndarray:
    return np.flatnonzero(is_drawn)[gold[is_drawn].argsort(kind="stable")[np.arange(-5, 5)]]


def _unfinished(gold: Floats, is_drawn: np.ndarray) -> np.ndarray:
    return np.flatnonzero(~is_drawn)[::2]


def _gaps(unrated: Callable[[Floats, np.ndarray], np.ndarray]) -> Case:
    design = Design(_fields(), {"expert": "expert", "judge": "llm"}, ["expert"])
    is_drawn = _sampled(design, "group", 150)

    def ratings(generator: np.random.Generator, gap: float) -> dict[str, Floats]:
        gold, judge = _judged(generator, gap)
        judge[unrated(gold, is_drawn)] = np.nan
        return {"expert": np.where(is_drawn, gold, np.nan), "judge": judge}

    return design, ratings


def _patched(misses: int, set_aside: int = 0) -> Case:
    """The second prompt gives gold's answer on the first one's largest misses."""
    design = Design(_fields(), {"expert": "expert", "first": "llm", "second": "llm"}, ["expert"])
    is_drawn, study = _sampled(design, "group"), design.study
    hidden, seen = np.split(np.flatnonzero(is_drawn), [set_aside])
    study.conversations.filter(pk__in=design.conversations[hidden]).update(is_set_aside=True)
    for name in ("first", "second"):
        judge = Judge.objects.create(rater=design.raters[name], template=name, parts={})
        asked = JudgeRun.objects.create(judge=judge, conversations=[], requests=0, state="done")
        JudgeReply.objects.bulk_create(
            JudgeReply(judge=judge, run=asked, conversation_id=pk, dimension=study.dimensions[0])
            for pk in design.conversations[seen]
        )

    def ratings(generator: np.random.Generator, gap: float) -> dict[str, Floats]:
        gold, second = _judged(generator, gap)
        worst = seen[abs(second - gold)[seen].argsort(kind="stable")[-misses:]]
        second[worst] = gold[worst]
        return {"expert": np.where(is_drawn, gold, np.nan), "second": second}

    return design, ratings


def _crowds(each: int) -> Case:
    """Three raters of a group's own crowd rate each reply."""
    names, is_second = [f"worker {at}" for at in range(2 * each)], _IS_SECOND[:200, None]
    design = Design(_fields(200, context_id=lambda at: at // 2), dict.fromkeys(names, "crowd"))

    def ratings(generator: np.random.Generator, gap: float) -> dict[str, Floats]:
        levels = generator.normal(generator.normal(3, 0.6, 100).repeat(2), 0.6)[:, None]
        table = rated(generator, levels + gap * is_second + generator.normal(0, 0.5, 2 * each))
        order = generator.random(table.shape) + (is_second != np.arange(2 * each) // each)
        table[order.argsort().argsort() >= 3] = np.nan
        return dict(zip(names, table.T, strict=True))

    return design, ratings
