"""Builds the analyses that a command or an API request asks for."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from frameworks.accounts.rights import acting_rights
from frameworks.refusal import Refusal
from frameworks.reports.tables import TABLES
from frameworks.studies import gold_sets, raters
from frameworks.wording import listed

if TYPE_CHECKING:
    from frameworks.reports.data.analysis import Analysis

STUDY_HELP = "Repeat it for several. By default every study but the demo."
RATER_HELP = "Report only on this rater, even one who is hidden. Repeat it for several."


def analyses(name: str, options: Mapping[str, Any], say: Callable[[str], None]) -> list["Analysis"]:
    """Return an analysis of each study, for the table or chart with this name.

    `say` is called with a message if a study is left out.
    """
    from frameworks.reports.data.analysis import Analysis

    studies = acting_rights().studies.combined(options["study"])
    if not studies:
        raise Refusal("There is no study to report on. The demo is left out unless you name it.")
    chosen = {study: gold_sets.chosen(study, options["gold"]) for study in studies}
    needs_gold = name in TABLES and TABLES[name].needs_gold
    if needs_gold and (without := [study.slug for study in chosen if not chosen[study]]):
        if len(without) == len(studies):
            raise Refusal(
                f"There is no gold set in {listed(without)}. "
                "Make one under the study's Settings, or with set_gold."
            )
        say(f"Left out, for lack of a gold set: {listed(without)}.")
        chosen = {study: gold for study, gold in chosen.items() if gold}
    found = [Analysis.of(study, gold, options["spacing"]) for study, gold in chosen.items()]
    for analysis in (one for one in found if one.provenance.versions_note):
        say(f"{analysis.study.slug}: {analysis.provenance.versions_note}")
    for why in filter(None, map(TABLES[name].why_not_for, found) if name in TABLES else ()):
        say(why)
    everyone = [rater for analysis in found for rater in (*analysis.raters, *analysis.uncounted)]
    names = {rater.name for rater in raters.among(everyone, options["rater"], "The report")}
    only = [rater for rater in everyone if rater.name in names] if names else None
    found = [one.with_choices(options, only=only, are_named=bool(names)) for one in found]
    check_highlight(found)
    return found


def check_highlight(analyses: Sequence["Analysis"]) -> None:
    """Refuse to pick out a rater who is in none of the studies."""
    if analyses and analyses[0].highlight:
        everyone = (rater for one in analyses for rater in (*one.raters, *one.uncounted))
        raters.among(everyone, [analyses[0].highlight], "The report")
