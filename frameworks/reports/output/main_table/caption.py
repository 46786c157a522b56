"""Words the main table's caption, and the notes that apply to its figures."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from frameworks.models import Rater
from frameworks.reliability.verdict import ENOUGH_CONVERSATIONS
from frameworks.reports.agreement.heatmap import FOR_SCALES, HeatMap
from frameworks.reports.agreement.main_table import lacks_pairs, n_of, summary
from frameworks.reports.data.analysis import ENOUGH
from frameworks.reports.data.levels import by_level
from frameworks.reports.labels import MEASURES, raters_listed
from frameworks.wording import counted, listed

EARLY, UNDEFINED = "†", "–"
_MOST_STUDIES_IN_CAPTION = 4  # With more, their provenance goes under the table.


def caption_and_notes(every: Sequence[HeatMap], maps: Sequence[HeatMap]) -> tuple[str, list[str]]:
    """Describe the table of `maps`, which are those of `every` study's maps that have figures."""
    where = f" in {every[0].analysis.study.name}" if len(every) == 1 else ""
    title = f"{summary.title}{where}."
    if not maps:
        return title, [summary.empty]
    caption, notes = [title, *_what_figures_are(maps)], list[str]()
    (caption if len(maps) <= _MOST_STUDIES_IN_CAPTION else notes).append(_provenance(maps))
    cells = [c for one in maps for line in (*one.alphas, *one.lines) for c in line.cells if c.n]
    if any(cell.early and cell.value is not None for cell in cells):
        items = " or ".join(dict.fromkeys(f"{one.analysis.study.item_word}s" for one in maps))
        is_by_turn = any(cell.dimension.is_of_turns for cell in cells)
        why = f"it takes {ENOUGH}" if is_by_turn else f"under {ENOUGH_CONVERSATIONS} {items}"
        notes.append(f"{EARLY} Too early to tell: {why}.")
        if any(_is_partly_early(one) for one in maps):
            notes[-1] += " A mean leaves these out, unless it is marked too."
    if any(cell.note == FOR_SCALES for cell in cells):
        notes.append(f"{UNDEFINED} {FOR_SCALES}.")
    if any(cell.value is None and cell.note != FOR_SCALES for cell in cells):
        notes.append(f"{UNDEFINED} Undefined: the ratings are too few, or do not vary.")
    for note, studies in _with_studies(maps, _notes_on).items():
        notes.append(f"{note.removesuffix('.')} ({studies})." if studies else note)
    if empty := [one.analysis.study.name for one in every if not any(one is m for m in maps)]:
        notes.append(f"Left out, since no two raters share a conversation: {listed(empty)}.")
    return " ".join(caption), notes


def _what_figures_are(maps: Sequence[HeatMap]) -> Iterator[str]:
    analysis = maps[0].analysis
    categories = [dimension for one in maps for dimension in one.analysis.categories]
    has_scales = any(one.analysis.scales for one in maps)
    is_mixed = bool(categories and has_scales)
    if is_mixed:
        labels = list(dict.fromkeys(dimension.label for dimension in categories))
        yield f"{listed(labels)} {'have' if len(labels) > 1 else 'has'} categories, and no scale."
    if any(one.pairs or one.with_gold for one in maps):
        weighted = f"quadratically weighted kappas, with {analysis.spacing} spacing"
        if analysis.measure != "kappa":
            yield f"Figures are {MEASURES[analysis.measure]}."
        elif is_mixed:
            yield f"Figures are unweighted kappas for categories, and otherwise {weighted}."
        else:
            yield f"Figures are {weighted if has_scales else 'unweighted kappas'}."
    if among := _joined(maps, lambda one: filter(None, [one.alpha_among])):
        form = "interval alpha" if has_scales else "nominal alpha"
        form += " (nominal for categories)" if is_mixed else ""
        yield f"Alpha is Krippendorff’s {form} among {among}."
    if any(one.takes_several for one in categories):
        yield "Where several options can be picked, a figure is the mean over the options."
    if any(one.analysis.study.has_pairs for one in maps):
        yield "A preference is a scale of three points: one system wins, a tie, or the other wins."
    levels = {
        "turns" if dimension.is_of_turns else f"{one.analysis.study.item_word}s"
        for one in maps
        for dimension in one.analysis.dimensions
    }
    items = " or ".join(sorted(levels))
    yield f"n counts the {items} compared."
    if name := next((one.analysis.highlight for one in maps if _shows(one)), None):
        yield f"Picked out: {name}."


def _is_partly_early(found: HeatMap) -> bool:
    """Tell whether some mean over dimensions leaves out a figure for being too early."""
    levels, lines = by_level(found.analysis.dimensions), (*found.alphas, *found.lines)
    means = (line.on(level) for line in lines for level in levels)
    return any(len(one.averaged) < sum(c.value is not None for c in one.cells) for one in means)


def _provenance(maps: Sequence[HeatMap]) -> str:
    gold = _joined(maps, lambda one: [one.analysis.gold.caption] if one.analysis.members else [])
    sums = ", ".join(one.analysis.checksum for one in maps)
    if len(maps) > 1:
        sums = ", ".join(f"{one.analysis.checksum} ({one.analysis.study.name})" for one in maps)
    version, plural = maps[0].analysis.provenance.version, "s" if len(maps) > 1 else ""
    return (f"Gold: {gold}. " if gold else "") + (
        f"Attune {version}, ratings checksum{plural} {sums}."
    )


def _notes_on(found: HeatMap) -> Iterator[str]:
    """Yield the notes about one study."""
    analysis, lines = found.analysis, [*found.alphas, *found.pairs, *found.with_gold]
    if analysis.study.is_demo:
        yield f"The conversations are made up, and their gold is {analysis.study.demo_ratings}."
    sizes = [n_of(found, at) for at in range(len(analysis.dimensions))]
    other_n = []
    for line in lines:
        if any(cell.n not in (0, n) for cell, n in zip(line.cells, sizes, strict=True)):
            other_n.append((line.label, [cell.n for cell in line.cells if cell.n]))
    if len(other_n) > 4:
        other_n = [(counted(len(other_n), "column"), [n for _, own in other_n for n in own])]
    if other_n:
        yield f"n is {listed(f'{_range(own)} for {label}' for label, own in other_n)}."
    cautioned: defaultdict[str, list[Rater]] = defaultdict(list)
    for line in found.with_gold:
        # Drop each caution's details in brackets, so that many raters can share one note.
        for caution in filter(None, re.sub(r" \(.*?\)(?=; |$)", "", line.caution).split("; ")):
            cautioned[caution] += line.raters
    for caution, raters in cautioned.items():
        yield f"{caution} ({raters_listed(raters, 5)})."
    if found.left_out:
        yield found.left_out_note
    elif lacks_pairs(found):
        yield "The raters are too many to show each pair."
    if analysis.highlight and not _shows(found):
        yield f"{analysis.highlight} has no column to pick out."
    if not analysis.are_named:
        shown = {rater for line in found.with_gold for rater in line.raters}
        if hidden := set(found.hidden) - shown:
            items = f"{analysis.study.item_word}s"
            yield f"Not shown: {counted(len(hidden), 'rater')} with fewer {items}."
    if analysis.provenance.left_out:
        yield f"Left out: {analysis.provenance.left_out}."
    if analysis.provenance.versions_note:
        yield analysis.provenance.versions_note


def _shows(found: HeatMap) -> bool:
    """Tell whether the highlighted rater has a column of kappas in this study."""
    return any(line.has(found.analysis.highlight) for line in found.lines)


def _range(sizes: list[int]) -> str:
    return " to ".join(f"{n:,}" for n in sorted({min(sizes), max(sizes)}))


def _with_studies(
    maps: Sequence[HeatMap], texts_of: Callable[[HeatMap], Iterable[str]]
) -> dict[str, str]:
    """Map each distinct text to the names of the studies that give it, or to "" if all do."""
    studies = defaultdict(list)
    for one in maps:
        for text in texts_of(one):
            studies[text].append(one.analysis.study.name)
    return {text: listed(own) if len(own) < len(maps) else "" for text, own in studies.items()}


def _joined(maps: Sequence[HeatMap], texts_of: Callable[[HeatMap], Iterable[str]]) -> str:
    """Join the studies' texts, as in "3 experts (Pilot and Main); 2 experts (Turns)"."""
    found = _with_studies(maps, texts_of).items()
    return "; ".join(f"{text} ({studies})" if studies else text for text, studies in found)
