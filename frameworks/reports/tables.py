"""The report's tables by name, in the order in which the command and the API list them.

Each table is declared above its function, with `@table`. Those modules load NumPy, so each is
imported only when one of its tables is looked up. The site and `attune --help` need just the names.
"""

from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from frameworks.reports.table import Table

_MODULES_AND_TABLES = (
    ("agreement.main_table", "summary"),
    ("agreement.verdicts", "verdicts", "dimension_verdicts", "alt_test"),
    ("agreement.pairs", "gold", "pairs", "f1"),
    ("agreement.group_agreement", "groups", "framework"),
    ("agreement.spread", "ranking", "spread"),
    ("agreement.scale_use", "distributions"),
    ("agreement.profiles", "profiles", "over_time"),
    ("agreement.scale_use", "redundancy", "correlations"),
    ("results.covariates", "length_bias", "differences"),
    ("results.self_ratings", "self_ratings", "prediction"),
    ("results.turns", "course", "poor_turn"),
    ("results.estimates_and_contrasts", "contrasts", "estimates"),
    ("results.preferences", "preferences"),
    ("results.metrics", "metrics_and_ratings", "metric_pairs", "metric_validity", "metrics"),
    ("agreement.disagreements", "disagreement"),
    ("agreement.adjudication", "adjudications"),
    ("agreement.judges", "judges", "variants", "set_aside"),
    ("agreement.rounds", "rounds", "retest"),
    ("agreement.planning", "plan"),
    ("agreement.judges", "repeats"),
)
_MODULE_OF = {name: module for module, *names in _MODULES_AND_TABLES for name in names}


class _Tables(Mapping[str, "Table"]):
    def __getitem__(self, name: str) -> "Table":
        return getattr(import_module(f"frameworks.reports.{_MODULE_OF[name]}"), name)

    def __contains__(self, name: object) -> bool:
        return name in _MODULE_OF

    def __iter__(self) -> Iterator[str]:
        return iter(_MODULE_OF)

    def __len__(self) -> int:
        return len(_MODULE_OF)


TABLES = _Tables()
