"""Lists the report's tables. The command, the pages and the API all take their rows from here."""

from frameworks.reports.table import Row, Table

__all__ = ["TABLES", "Row", "Table"]

_PAIR = (
    "dimension rater_a rater_b n kappa± se* p spearman kendall* f1_weighted f1_macro* "
    "f1_binary_mean* exact within_one* bias note z* spearman_low* spearman_high* spearman_p*"
)
_VERDICT_END = "note more_conversations panel_kappa margin* coverage*+ gap_without±*+"
_NO_RATINGS = "There are no ratings yet. Invite raters, or import ratings."
_NO_OVERLAP = "No two raters share a conversation yet."
_NO_PANEL = "This needs a gold set whose members share conversations."
_NO_GROUP = "This needs two raters of one kind, or a gold set of two."
_ONE_DIMENSION = "This needs ratings on two or more dimensions."
_NO_OBSERVER = (
    "This needs conversations that were rated both by their seeker, a rater of kind self, and by "
    "an observer, such as an expert or a judge."
)
_NO_METRICS = "Nothing is measured yet. Measure the replies, or import measurements."

_ALL = (
    Table(
        "agreement.verdicts.verdicts",
        "Verdicts",
        "The gap is a rater's kappa with gold, minus the kappa that the panel's own members reach "
        "on the same conversations. A gap of 0 means that the rater agrees with gold as well as "
        "the members do, and a negative gap means less well.",
        f"rater n gap± verdict dimensions_below {_VERDICT_END}",
        _NO_RATINGS,
        needs_gold=True,
    ),
    Table(
        "agreement.verdicts.dimension_verdicts",
        "Verdicts by dimension",
        "The gap to the panel, on one dimension at a time. These intervals are wider than the "
        "overall one, and the verdicts allow for the number of dimensions by Holm's method, so "
        "more are undecided. A study's primary dimension stands alone.",
        f"rater dimension n gap± verdict {_VERDICT_END}",
        _NO_RATINGS,
        needs_gold=True,
    ),
    Table(
        "agreement.verdicts.alt_test",
        "Alt-test (alternative annotator test)",
        "A rater passes if they could replace at least half of the panel's members; the winning "
        "rate is the share that they could replace. Epsilon is the allowance that the rater gets "
        "for being cheaper. The advantage is how often the rater is at least as close to the "
        "other members as the replaced member is. There is no pass where always giving the same "
        "answer would pass too.",
        "dimension rater epsilon winning_rate advantage_probability passed constant_passes+ note n "
        "coverage*+",
        "This needs a rater outside the gold set.",
        needs_gold=True,
    ),
    Table(
        "agreement.pairs.gold",
        "Each rater against gold",
        "Kappa is 1 for perfect agreement and 0 for agreement no better than chance. A member of "
        "the panel is scored against the other members, so a member's F1 cannot be compared with "
        "that of a rater outside the panel.",
        _PAIR,
        _NO_RATINGS,
        needs_gold=True,
    ),
    Table(
        "agreement.pairs.pairs",
        "Every pair of raters",
        "Kappa shows whether two raters give the same answers, and p tests whether they do so "
        "more than by chance. In small samples p tends to be too small, so rely on the interval. "
        "Spearman shows only whether they put the conversations in the same order. Bias is how "
        "much higher the second rater rates.",
        _PAIR.replace("_low*", "_low").replace("_high*", "_high"),
        _NO_OVERLAP,
    ),
    Table(
        "agreement.pairs.f1",
        "F1 at each threshold",
        "F1 takes the first rater as the truth, and is 1 when every rounded answer matches. "
        "Binary F1 asks only whether an answer is at least the threshold, so it shows where on "
        "the scale two raters disagree. It weights yes and no by how often each is the truth.",
        "dimension rater_a rater_b n f1_weighted f1_macro threshold f1_binary note",
        _NO_OVERLAP,
    ),
    Table(
        "agreement.groups.groups",
        "Agreement within each group",
        "Each figure is 1 for perfect agreement. Krippendorff's alpha allows missing ratings. "
        "ICC(2,1) is the absolute agreement of a single rater, and ICC(2,k) that of the group's "
        "mean. When nearly all answers are the same, alpha and ICC are low but AC2 stays high.",
        "dimension group n alpha_interval± alpha_ordinal± icc_2_1± icc_2_k± gwet_ac2± "
        "note exact raters*",
        _NO_GROUP,
    ),
    Table(
        "agreement.groups.framework",
        "Alpha over the whole framework",
        "Mean alpha is the average of the dimensions' interval alphas. Pooled alpha treats all "
        "dimensions as one set of ratings. It tends to be higher, because it also rewards telling "
        "the dimensions apart.",
        "group n alpha_mean± alpha_pooled± note raters",
        _NO_GROUP,
    ),
    Table(
        "agreement.spread.ranking",
        "Dimensions by the panel's agreement",
        "Dimensions are ranked by the median kappa between two members of the panel. The dashed "
        "line is the median of those kappas over all dimensions. On a dimension below the line, "
        "even the panel agrees less than usual.",
        "rank dimension n pairs kappa_median kappa_min kappa_max line above_line note",
        _NO_PANEL,
        needs_gold=True,
    ),
    Table(
        "agreement.spread.spread",
        "Kappa by kind of pair",
        "Compare the “member” rows, which pair one member of the panel with another rater, with "
        "“panel – panel”, which pairs two members. The “gold” rows tend to be higher, because "
        "gold evens out the members' errors. Each pair who share at least ten conversations gives "
        "one kappa for each dimension.",
        "pair_kind pairs n kappa_min kappa_q1 kappa_median kappa_q3 kappa_max note",
        "No two raters share ten conversations yet.",
    ),
    Table(
        "agreement.scales.distributions",
        "Scores by kind of rater",
        "How often each kind of rater gives each score. Dimensions on which higher is worse are "
        "reversed, so a higher score is always better.",
        "dimension kind reversed n mean score count share",
        _NO_RATINGS,
    ),
    Table(
        "agreement.profiles.profiles",
        "Bias and use of the scale",
        "These figures use the conversations that have gold. A bias above 0 means that the rater "
        "rates higher than gold. A standard deviation (SD) below gold's means that the rater uses "
        "less of the scale.",
        "rater dimension n mean gold_mean bias sd gold_sd points_used note",
        _NO_RATINGS,
        needs_gold=True,
    ),
    Table(
        "agreement.profiles.over_time",
        "Agreement over time",
        "A rater's conversations are split into up to ten blocks, in the order that they were "
        "first submitted. Each block shows the kappa with gold, averaged over the dimensions. "
        "Small blocks vary a lot by chance.",
        "rater block first last n kappa_mean± median_seconds note",
        "This needs ten conversations rated in the browser. Imported ratings have no order.",
        needs_gold=True,
        needs_study=True,
    ),
    Table(
        "agreement.scales.redundancy",
        "Redundancy among dimensions",
        "A variance inflation factor (VIF) above 5 means that the other dimensions explain over "
        "80% of this one. A Cronbach's alpha near 1 means that all the dimensions measure much "
        "the same thing.",
        "rater dimension n vif cronbach_alpha cronbach_without note",
        _ONE_DIMENSION,
    ),
    Table(
        "agreement.scales.correlations",
        "Correlations among dimensions",
        "A correlation near 1 or −1 means that two dimensions give nearly the same information. "
        "Dimensions on which higher is worse are reversed.",
        "rater dimension_a dimension_b n pearson spearman note",
        _ONE_DIMENSION,
    ),
    Table(
        "results.covariates.length_bias",
        "Ratings against length",
        "The slope is the change in rating for each further word from the supporter. Longer "
        "replies may truly be better, so compare a rater's slope with gold's. The adjusted p "
        "allows for testing every dimension.",
        "rater dimension n slope± r p p_adjusted note",
        "This needs ratings of conversations with text, or with response_length in their metadata.",
        needs_study=True,
    ),
    Table(
        "results.covariates.differences",
        "Differences by metadata",
        "The Kruskal-Wallis test asks whether ratings differ among the groups that a field forms. "
        "There is a p only where the conversations are independent. The adjusted p allows for "
        "testing every dimension.",
        "field rater dimension n groups h p p_adjusted means note",
        "This needs metadata that sorts the conversations into groups, such as a topic column.",
        needs_study=True,
    ),
    Table(
        "results.self_ratings.self_ratings",
        "Seekers' own ratings against observers'",
        "Kendall's tau-b is 1 if an observer orders the conversations just as the seekers "
        "themselves did, and 0 if there is no relation. The rows for “participants” take them all "
        "together. There is a p only where the items are independent.",
        "dimension rater_a rater_b n kendall kendall_low+ kendall_high+ p note",
        _NO_OBSERVER,
    ),
    Table(
        "results.self_ratings.prediction",
        "Predicting the seeker's own score",
        "A conversation's score is the mean over the dimensions in each turn, and then over the "
        "turns; or else the mean of the ratings of the whole. The baseline always gives the "
        "commonest answer, so a rater is of use only if they beat it: the gain is their accuracy "
        "less the baseline's, on the same conversations. Macro F1 has no interval.",
        "rater n accuracy± f1_macro± within_one± mae± spearman± accuracy_gain±+ note unit*+",
        "This needs seekers' own ratings, by raters of kind self.",
        needs_study=True,
    ),
    Table(
        "results.turns.course",
        "Ratings over the turns",
        "The mean rating of the supporter's first turn, their second, and so on. Only the longer "
        "conversations reach the later turns, so check n before reading a trend.",
        "rater dimension supporter_turn n mean± note",
        "This needs ratings of single turns, in conversations with text.",
        needs_study=True,
    ),
    Table(
        "results.turns.poor_turn",
        "The effect of a poor turn",
        "A conversation has a poor turn if any rating of any turn is in the worst quarter of its "
        "scale: 2 or less from 1 to 5. The effect is how much lower such conversations are rated "
        "as a whole, in standard deviations. Go by d within raters, which compares each rater's "
        "own conversations. Cohen's d also grows when some raters are harsh throughout. Both show "
        "a link, not a cause. For participants, each scale that they answer after a chat, such as "
        "engagement, is an outcome too.",
        "rater dimension n with_poor_turn mean_with mean_without d_within±+ d± note",
        "This needs ratings both of single turns and of the same conversations as a whole.",
    ),
    Table(
        "results.estimates.contrasts",
        "Differences between groups",
        "The difference is the first group's mean minus the second's. For a numeric field, it is "
        "the change in rating for each unit of the field. Report the corrected figure, or gold's, "
        "and never the judge's alone. “Judge minus gold” shows whether the judge favours a group. "
        "The adjusted p is Holm's, over all pairs of groups on all dimensions.",
        "dimension level* field group versus source rater n n_gold difference± p p_adjusted note "
        "effective_n*+ unit*+ sample*+",
        "This needs ratings, and a field with several values, such as a system or topic column.",
        needs_study=True,
    ),
    Table(
        "results.estimates.estimates",
        "Each group's mean",
        "The corrected mean uses a judge's ratings of all conversations, and removes its bias with "
        "the gold of a random sample. Gold alone would need the number of conversations under "
        "“Worth” to be as precise. To tell whether two groups differ, look at their difference, "
        "not at whether these intervals overlap.",
        "dimension level* field group source rater n n_gold mean± effective_n note unit*+ sample*+",
        _NO_RATINGS,
        needs_study=True,
    ),
    Table(
        "results.metrics.metrics_and_ratings",
        "Ratings and metrics of each system",
        "Ratings are each system's mean, as under Compare groups. Attune's own BLEU, chrF, "
        "distinct and perplexity are corpus figures. Other metrics, and all imported ones, are "
        "means. To tell whether two systems differ, look at their difference, not at whether these "
        "intervals overlap.",
        "system dimension metric rater n value± note signature*",
        _NO_METRICS,
        needs_study=True,
        across="value",
    ),
    Table(
        "results.metrics.metric_pairs",
        "Paired differences in ratings and metrics",
        "Each figure is the first system's minus the second's. Metrics use the n contexts where "
        "both have a value, and ratings are as under Compare groups. A star marks a difference "
        "that holds after Holm's correction over the whole table.",
        "system versus dimension metric rater n difference± note signature* "
        "p*+ p_adjusted*+ holds*+",
        "This needs measured replies from two or more systems.",
        needs_study=True,
        across="difference",
    ),
    Table(
        "results.metrics.metric_validity",
        "Each metric against the ratings",
        "Can a metric stand in for people? Spearman's rho is 1 if it puts the replies in the same "
        "order as the ratings do, −1 for the opposite order, and 0 if there is no relation. It "
        "takes all systems' replies together.",
        "metric dimension n spearman± note rater p*+ holds*+ closest*+",
        "This needs measured replies that have gold, or that people have rated.",
        needs_study=True,
        across="spearman",
    ),
    Table(
        "results.metrics.metrics",
        "Each system's metrics",
        "Each figure rests on n replies. Report a metric with its signature, and compare only "
        "figures that have the same one.",
        "system metric n value± signature note",
        _NO_METRICS,
        needs_study=True,
    ),
    Table(
        "agreement.disagreements.disagreement",
        "Conversations by disagreement",
        "Disagreement is the standard deviation of the raters' answers, in points of the scale, "
        "averaged over the dimensions. A pooled rater (a mean of several people) is included only "
        "when ranking among the panel.",
        "rank conversation_id n disagreement most_disputed",
        _NO_OVERLAP,
    ),
    Table(
        "agreement.adjudication.adjudications",
        "Adjudicated gold",
        "Each value that an adjudicator set, beside what the members' own ratings give.",
        "conversation_id turn dimension value panel_value members reason adjudicator "
        "adjudicated_at",
        "No gold is adjudicated yet.",
        needs_gold=True,
        needs_study=True,
    ),
    Table(
        "agreement.judges.judges",
        "Judges",
        "Each judge's settings, and the requests and tokens that it has used. Failures include "
        "requests that succeeded on a later try.",
        "rater endpoint* model answered_as* temperature repeats examples n answers failures "
        "tokens_in tokens_out note prompt* unanswered*+ refusals*+",
        "No judge has been made in this study. Imported ratings of models have no such record.",
        needs_study=True,
    ),
    Table(
        "agreement.judges.variants",
        "Judges compared",
        "The difference is the second judge's kappa with gold minus the first's, on the n "
        "conversations that both rated. A judge is named as clearly better only if the difference "
        "holds after allowing for the number of comparisons, as the adjusted p does.",
        "rater_a rater_b dimension n kappa_a kappa_b difference± p_adjusted+ better+ note",
        "This needs two raters of kind LLM outside the gold set.",
        needs_gold=True,
        needs_study=True,
    ),
    Table(
        "agreement.judges.set_aside",
        "Verdicts on the gold set aside",
        "Each judge's verdict on the conversations that were set aside, once a manager has asked "
        "for it. A pass allows for the number of variants that were tried on them.",
        "rater n gap± verdict variants dimensions_below note",
        "This needs gold that is set aside, and a judge that was tested on it.",
        needs_gold=True,
        needs_study=True,
    ),
    Table(
        "agreement.rounds.rounds",
        "The panel's agreement in each round",
        "Alpha is Krippendorff's interval alpha, among the members who rated in both a round and "
        "the one before it. The change is from that earlier round, and its p is adjusted for the "
        "number of dimensions, except on a primary dimension. A conversation that was discussed or "
        "made an example is left out of the rounds after that.",
        "round dimension n alpha± change± p*+ p_adjusted+ note",
        _NO_PANEL,
        needs_gold=True,
        needs_study=True,
    ),
    Table(
        "agreement.rounds.retest",
        "Each rater against their earlier self",
        "Kappa compares a rater's answers with their own in the round before, so it includes what "
        "they remember. The shift is how much higher they now rate.",
        "rater dimension n kappa± shift note",
        "This needs a later round in which someone rated the same conversations again.",
        needs_study=True,
    ),
    Table(
        "agreement.planning.plan",
        "What a study of each size would give",
        "The chance is that of finding a rater at the panel's level if they are as good as its "
        "members, or that of detecting the difference that you gave. Half of the interval is how "
        "far a 95% interval would reach on each side: for the verdict's gap, for alpha, or in "
        "points for a difference between two equal groups. Hours are those of all the raters "
        "together.",
        "goal dimension conversations raters_each hours chance half_width "
        "cost judge dependability raters_needed* note conversations_needed*+",
        "A plan needs a pilot: a gold set of which two members have rated at least 10 of the same "
        "conversations, not all with one answer, and from at least 5 participants or contexts. Or "
        "load the published study, if it has this framework.",
        needs_study=True,
    ),
    Table(
        "agreement.judges.repeats",
        "Consistency of each judge",
        "Alpha is Krippendorff's alpha among a judge's repeated answers to the same question. "
        "Exact is the share of pairs of those answers that are equal.",
        "rater dimension repeats n alpha_interval± exact note",
        "This needs a judge with two or more repeats.",
        needs_study=True,
    ),
)
TABLES = {table.name: table for table in _ALL}
