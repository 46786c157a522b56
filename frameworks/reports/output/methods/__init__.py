"""Writes a study's methods text: a few short paragraphs that can be pasted into a paper.

A sentence is written only if the stored data show it. Attune did not see how imported ratings were
made, so the text says of them only that they were imported. Of the statistics, it names those that
the HTML report shows. The manual describes the rest.
"""

from collections.abc import Sequence

from frameworks.reports.data.analysis import Analysis
from frameworks.reports.output.methods import material, raters, statistics


def methods(analysis: Analysis) -> list[str]:
    """Return the paragraphs of one study's methods."""
    who, training = [*raters.who_rated(analysis)], [*raters.training_and_exclusions(analysis)]
    paragraphs = (
        material.what_was_rated(analysis),
        *([who, training] if len(training) > 2 else [who + training]),
        raters.judges(analysis),
        *statistics.paragraphs(analysis),
    )
    # Users' texts, such as a framework's source, may hold line breaks.
    written = (" ".join(" ".join(sentences).split()) for sentences in paragraphs)
    return list(filter(None, written))


def methods_text(analyses: Sequence[Analysis]) -> str:
    """Return the methods as plain text. With several studies, each comes under its name."""
    blocks = []
    for analysis in analyses:
        blocks += [analysis.study.name] if len(analyses) > 1 else []
        blocks += methods(analysis)
    return "".join(f"{block}\n\n" for block in blocks).removesuffix("\n")
