"""The labels that people read in place of a table's column names, codes and long ids."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from frameworks.models import Dimension, Rater, Study
from frameworks.wording import counted, listed

_CONVERSATION = re.compile(r"(?<![\w“-])([Cc])onversation(?=s?(?![\w”-]))")  # not inside a name
# The ids that crowd platforms give workers: a long run of letters and digits, or a UUID.
_LONG_ID = re.compile(r"(?=.*\d)[0-9A-Z]{13,}|(?i:(?=.*\d)[0-9a-z]{20,}|[0-9a-f-]{32,})")

VERDICTS = {
    "at_panel_level": "At the panel's level",
    "below_panel": "Below the panel",
    "undecided": "Undecided",
}

# The values of the `source` column, which says whose ratings an estimate rests on.
PEOPLE, JUDGE, CORRECTED, JUDGE_ERROR = "people", "judge", "corrected", "judge_error"
FIELD = "field"  # A metadata field or other recorded value is compared, and not ratings.
SOURCES = {
    "gold": "Gold alone",
    PEOPLE: "People",
    JUDGE: "Judge alone, uncorrected",
    CORRECTED: "Corrected",
    JUDGE_ERROR: "Judge minus gold",
    FIELD: "As recorded",
}
PER_UNIT = "per unit"  # what the `group` column says in the row of a slope
MEAN_OF_ALL = "mean of all"

GOALS = {
    "verdict": "Whether a rater or judge is at the panel's level",
    "alpha": "How well the panel agrees",
    "contrast": "A difference between two groups",
}

MEASURES = {
    "kappa": "Quadratic kappa",
    "f1_weighted": "F1, weighted",
    "f1_macro": "F1, macro",
    "f1_binary_mean": "F1, mean over thresholds",
}

_COLUMNS = {
    "rater_a": "First rater",
    "rater_b": "Second rater",
    "dimension_a": "First dimension",
    "dimension_b": "Second dimension",
    "kappa_a": "First rater's kappa",
    "kappa_b": "Second rater's kappa",
    "f1_binary": "Binary F1",
    "f1_binary_mean": "F1 mean over thresholds",
    "threshold": "At least",
    "alpha_interval": "Alpha, interval",
    "alpha_ordinal": "Alpha, ordinal",
    "alpha_nominal": "Alpha, nominal",
    "fleiss_kappa": "Fleiss's kappa",
    "gwet_ac1": "Gwet's AC1",
    "alpha_mean": "Mean alpha",
    "alpha_pooled": "Pooled alpha",
    "icc_2_1": "ICC(2,1)",
    "icc_2_k": "ICC(2,k)",
    "gwet_ac2": "Gwet's AC2",
    "kappa_min": "Lowest",
    "kappa_q1": "Lower quartile",
    "kappa_median": "Median kappa",
    "kappa_q3": "Upper quartile",
    "kappa_max": "Highest",
    "kappa_mean": "Mean kappa",
    "panel_kappa": "Panel's kappa",
    "pair_kind": "Kind of pair",
    "more_conversations": "More conversations needed",
    "most_disputed": "Largest disagreement on",
    "line": "Median over all dimensions",
    "above_line": "At or above that median",
    "dimensions_below": "Below the panel on",
    "advantage_probability": "Advantage",
    "cronbach_alpha": "Cronbach's alpha",
    "cronbach_without": "Alpha without it",
    "kendall": "Kendall's tau-b",
    "p_adjusted": "Adjusted p",
    "gold_sd": "Gold's SD",
    "gold_mean": "Gold's mean",
    "supporter_turn": "Supporter's turn",
    "seeker_turn": "Seeker's turn",
    "with_poor_turn": "With a poor turn",
    "d": "Cohen's d",
    "d_within": "d within raters",
    "constant_passes": "A constant answer passes",
    "better": "Clearly better",
    "n_gold": "With gold",
    "effective_n": "Worth, in gold",
    "raters_each": "Raters a conversation",
    "half_width": "Half of the interval",
    "variants": "Variants tried on it",
    "mae": "Mean absolute error",
    "accuracy_gain": "Gain over the baseline",
    "sd": "SD",
    "vif": "VIF",
    "n": "n",
    "p": "p",
    "r": "r",
}


def column_label(column: str) -> str:
    return _COLUMNS.get(column) or column.replace("_", " ").capitalize()


def of_items(text: str, study: Study) -> str:
    """Reword a fixed sentence about rated conversations for a study that rates pairs."""
    if not (study.pk and study.has_pairs):
        return text
    worded = _CONVERSATION.sub(lambda found: "Pair" if found[1] == "C" else "pair", text)
    return type(text)(worded)  # A note that is a `Remark` stays one.


def for_scales(dimensions: Iterable[Dimension]) -> str:
    """Return a sentence that names the categories that a figure for scales leaves out, or ""."""
    labels = dict.fromkeys(one.label for one in dimensions if not one.answers.has_mean)
    return f"This is for scales, so it leaves out {listed(labels)}." if labels else ""


def titles_listed(titles: Iterable[str], most: int = 12) -> str:
    """List dimensions' titles. “, by turn” goes in brackets, lest it read as a further title."""
    own = list(titles)
    return listed((re.sub(r", by turn$", " (by turn)", t) if own[1:] else t for t in own), most)


def kappa_name(dimensions: Iterable[Dimension]) -> str:
    """Name the kappa that is used on these dimensions, in lower case."""
    types = {one.answers.has_mean for one in dimensions}
    if False not in types:
        return "quadratic kappa"
    return "kappa" if True in types else "unweighted kappa"


def raters_listed(raters: Iterable[Rater], most: int = 12) -> str:
    """List the raters' names as "a, b and 3 more".

    A name that is a long id, such as a crowd worker's, is never shown. It adds to the "3 more".
    """
    everyone = [rater.name for rater in raters]
    names = [name for name in everyone if not _LONG_ID.fullmatch(name)][:most]
    if rest := len(everyone) - len(names):
        names.append(f"{rest:,} more" if names else counted(rest, "rater"))
    return listed(names, most + 1)


def digits_for(row: Mapping[str, Any], figure: float) -> str:
    """Return the number format for an estimate in this row, and for its interval.

    The usual format has two decimals. A slope, or the mean of a field, may be too small for that,
    and then gets three significant digits.
    """
    small = 1 if row["group"] == PER_UNIT else 0.1 if row["source"] == FIELD else 0
    return "z.3g" if 0 < abs(figure) < small else "z.2f"
