"""A methods paragraph that names only what was computed."""

from collections.abc import Collection

from frameworks import __version__
from frameworks.reliability.bootstrap import RESAMPLES
from frameworks.reports.analysis import Analysis
from frameworks.reports.tables.spread import kind_of
from frameworks.reports.tables.verdicts import epsilon_of
from frameworks.wording import counted, listed


def methods(analysis: Analysis, computed: Collection[str]) -> str:
    """`computed` names the tables that have figures."""
    kinds = [kind_of(rater) for rater in analysis.active_raters]
    scales = listed(dict.fromkeys(f"{d.scale_min} to {d.scale_max}" for d in analysis.dimensions))
    sentences = [
        f"{counted(analysis.conversation_count, 'conversation').capitalize()} were rated on "
        f"{counted(len(analysis.dimensions), 'dimension')} of the {analysis.study.framework.name} "
        f"framework, on a scale of {scales}, by {counted(len(kinds), 'rater')} "
        f"({', '.join(f'{kinds.count(kind)} {kind}' for kind in dict.fromkeys(kinds))}).",
        "The conversations are made up, and their gold is model-labelled." * analysis.study.is_demo,
    ]
    if gold := analysis.gold_set:
        needed = gold.min_members or min(2, len(analysis.members))
        sentences.append(
            f"Gold was the {gold.rule} of {listed(member.name for member in analysis.members)}, "
            f"for items that at least {needed} of them rated ({analysis.gold_items:,} values, "
            f"{analysis.partial_gold_items:,} of them from part of the "
            f"panel). Members of the panel "
            "were scored against the gold of the other members."
        )
    distance = (
        "distance on the scale"
        if analysis.spacing == "scale"
        else "position among the distinct values that each pair used, "
        "after rounding to two decimals"
    )
    by_table = {
        "pairs": f"Agreement between two raters was Cohen's kappa with "
        f"quadratic weights on {distance}, "
        "tested with the standard error of Fleiss, Cohen and Everitt (1969), beside Spearman's rho "
        "with Fisher's interval and F1 on values rounded half to even. Except where stated, "
        f"intervals are 95% expanded percentile intervals (Hesterberg 2015) from {RESAMPLES:,} "
        "bootstrap resamples of conversations.",
        "verdicts": "Each rater's gap was their kappa with the gold of all "
        "members but one, less that "
        "member's own, on the same conversations, averaged over members and dimensions. With at "
        "least 10 conversations, a rater was at the panel's level if the gap's interval lay above "
        f"−{analysis.study.margin:g}, and otherwise below the panel if it lay below 0.",
        "alt_test": "The alternative annotator test (Calderon, Reichart and Dror 2025) used RMSE, "
        f"epsilon {epsilon_of(analysis):g} and the Benjamini-Yekutieli correction at 0.05.",
        "groups": "Agreement within groups was Krippendorff's alpha (interval "
        "and ordinal), ICC(2,1) and "
        "ICC(2,k) on the items that the whole group rated, and Gwet's AC2 with quadratic weights.",
        "redundancy": "Redundancy among dimensions was assessed by "
        "correlations, variance inflation and "
        "Cronbach's alpha, reversing dimensions on which higher is worse.",
        "length_bias": "Ratings were regressed on the supporter's word count by "
        "least squares, one point a "
        "conversation, with t intervals and the Benjamini-Hochberg "
        "correction over each rater's dimensions.",
        "differences": "Differences among groups of conversations were tested by "
        "Kruskal-Wallis, with the "
        "Benjamini-Hochberg correction over dimensions.",
        "self_ratings": "Seekers' own ratings were compared with observers' by Kendall's tau-b.",
    }
    sentences += [sentence for table, sentence in by_table.items() if table in computed]
    sentences.append(
        f"The analysis used Attune {__version__} (ratings checksum {analysis.checksum})."
    )
    return " ".join(filter(None, sentences))
