"""What a table of the report is: its words, its columns, and the function that gives its rows."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, Concatenate

from frameworks.accounts.rights import acting_rights
from frameworks.models import Dimension, GeneratedReply
from frameworks.refusal import Refusal
from frameworks.reports.data.analysis import Analysis
from frameworks.reports.data.levels import AtLevel
from frameworks.reports.labels import for_scales, of_items

Row = dict[str, Any]
# Takes an analysis. Any further parameters have defaults.
Compute = Callable[Concatenate[Analysis, ...], Iterator[Row]]

ROWS_ON_A_PAGE = 300

# Reasons for an empty table, which several tables share.
NO_RATINGS = "There are no ratings yet. Invite raters, or import ratings."
NO_OVERLAP = "No two raters share a conversation yet."
NO_PANEL = "This needs a gold set whose members share conversations."

# A table's function puts a `Dimension` object in these columns. `Table.rows` replaces the object by
# its key, and fills in the row's `level` (conversation or turn). For one option of a category, it
# also fills in `option`.
DIMENSION_COLUMNS = ("dimension", "dimension_a", "dimension_b")
# A cell of these columns holds a list, until `printed` joins the list into one string.
_LIST_COLUMNS = ("note", "dimensions_below")
_PROVENANCE = ("gold", "spacing", "version", "checksum", "left_out")


@dataclass(frozen=True)
class Table:
    """A table of the report.

    Column names are separated by spaces. “Files” are CSV, JSON and XLSX, which keep every column.
    """

    compute: Compute
    title: str
    reading: str  # how to read the figures
    empty: str  # why there may be no rows, and what to do
    columns: str
    intervals: str = ""  # Each of these columns is followed by NAME_low and NAME_high.
    only_in_files: str = ""  # Pages, text and LaTeX leave these columns out.
    # Files put these columns last, so that the other columns stay where users' scripts expect them.
    last_in_files: str = ""
    # Names a column. If set, pages and LaTeX pivot the table: they show only that column's values,
    # under a heading for each dimension and metric.
    across: str = ""
    needs_gold: bool = False
    # If true, the table's function is given only the scales, and `left_out` names the categories.
    is_for_scales: bool = False
    on_categories: str = ""  # how to read the rows of categories, for a study that has some
    # True if the table needs a stored study. A bare ratings file has no texts, metadata or times.
    needs_study: bool = False
    # If set, the table has rows only for a study that rates this: "conversation" or "pair".
    only_for: str = ""
    shows_earlier_rounds: bool = False  # It is withheld from a reader who may not read them all.
    is_of_singles: bool = (
        False  # Its rows are about single conversations, even in a study of pairs.
    )
    # True if the table may use the judges' ratings of the conversations that are set aside for
    # testing judges. That is allowed if it describes conversations and does not measure agreement.
    uses_set_aside: bool = False
    # If true, a system's row gets a note when that system failed to reply to some contexts.
    notes_failed_replies: bool = False
    is_by_level: bool = False  # Files have a `level` column, although no column names a dimension.
    hides_raters_in_latex: bool = True  # LaTeX has rows only for the raters in the heat map.
    # Fits the title and columns to the reader's options, so that a download says what it holds.
    adjust: Callable[["Table", Analysis], "Table"] | None = None
    # Returns any data from outside the study that the rows depend on. It is part of the cache key,
    # so the rows are computed again when it changes.
    also_depends_on: Callable[[Analysis], Hashable] | None = None

    @property
    def name(self) -> str:
        return self.compute.__name__

    @cached_property
    def header(self) -> tuple[str, ...]:
        """The columns of CSV, JSON and XLSX."""
        first = self._columns_without(self.last_in_files)
        level = ["level"] if self.is_by_level or set(first) & set(DIMENSION_COLUMNS) else []
        every = ["study", *first, *_PROVENANCE, *level, *self._columns_without("")]
        return tuple(dict.fromkeys(every))

    @cached_property
    def brief(self) -> tuple[str, ...]:
        """The columns of pages, text and LaTeX."""
        return self._columns_without(self.only_in_files)

    def _columns_without(self, left_out: str) -> tuple[str, ...]:
        return tuple(
            name + end
            for name in self.columns.split()
            if name not in left_out.split()
            for end in (("", "_low", "_high") if name in self.intervals.split() else ("",))
        )

    def rows(self, analyses: Iterable[Analysis], compute: Compute | None = None) -> Iterator[Row]:
        """Compute each study's rows, or those that `compute` gives, with all of `header`."""
        compute = compute or self.compute
        for analysis in analyses:
            if (self.needs_gold and not analysis.members) or self.why_not_for(analysis):
                continue
            blank: Row = dict.fromkeys(self.header) | {"study": analysis.study.slug}
            blank |= {column: getattr(analysis.provenance, column) for column in _PROVENANCE}
            if "note" in blank:
                blank["note"] = []
            failures = {}
            if self.notes_failed_replies and analysis.study.pk:
                read = partial(GeneratedReply.objects.failures_in, analysis.study)
                failures = analysis.read_once("failed replies", read)
            is_of_pairs = analysis.study.pk and analysis.study.has_pairs and not self.is_of_singles
            uses_all = self.uses_set_aside and len(analysis.set_aside)
            given = replace(analysis, judged_part="all") if uses_all else analysis
            if self.is_for_scales and analysis.categories and not analysis.scales:
                continue
            for row in compute(given.only_scales if self.is_for_scales else given):
                if is_of_pairs and row.get("note"):
                    row = row | {"note": [of_items(note, analysis.study) for note in row["note"]]}
                systems = (row.get(column) for column in ("system", "group", "versus"))
                if failures and (own := [failures[name] for name in systems if name in failures]):
                    row = row | {"note": [*own, *row.get("note", ())]}
                yield _with_key_and_level(blank | row, analysis)

    def worded_for(self, *analyses: Analysis) -> "Table":
        """Return the table with words that speak of pairs, if all these studies rate pairs."""
        if (
            self.is_of_singles
            or len({one.study.pk and one.study.has_pairs for one in analyses}) != 1
        ):
            return self
        title, reading, empty = (
            of_items(text, analyses[0].study) for text in (self.title, self.reading, self.empty)
        )
        return replace(self, title=title, reading=reading, empty=empty)

    def why_withheld(self, analysis: Analysis) -> str:
        """Return why whoever is acting may not see this study's rows, or "" if they may."""
        study = analysis.study
        if not self.shows_earlier_rounds or all(map(acting_rights().may_read, study.rounds)):
            return ""
        return (
            f"The comparison of {study.slug} with earlier rounds is withheld, because it needs a "
            "role in each of them."
        )

    def require_readable(self, analyses: Iterable[Analysis]) -> None:
        """Refuse if any study's rows are withheld, since a file cannot say that it lacks them."""
        for why in filter(None, map(self.why_withheld, analyses)):
            raise Refusal(why)

    def why_not_for(self, analysis: Analysis) -> str:
        """Return why the table is withheld, or does not apply to what the study rates, or ""."""
        study = analysis.study
        if withheld := self.why_withheld(analysis):
            return withheld
        if not self.only_for or self.only_for == (study.item_word if study.pk else "conversation"):
            return ""
        if self.only_for == "pair":
            return f"The study {study.slug} has no preference questions, and so no win rates."
        return (
            f"The study {study.slug} rates pairs, and `{self.name}` is for single conversations. "
            "Its results are in the table `preferences`."
        )

    def left_out(self, *analyses: Analysis) -> str:
        """Return a sentence that names the categories that this table leaves out, or ""."""
        every = (dimension for analysis in analyses for dimension in analysis.dimensions)
        return for_scales(every) if self.is_for_scales else ""

    def remark(self, *analyses: Analysis) -> str:
        """Return what to say below the table about these studies' categories, if they have any."""
        has_some = any(analysis.categories for analysis in analyses)
        return (self.left_out(*analyses) or self.on_categories) if has_some else ""

    def why_empty(self, *analyses: Analysis) -> str:
        """Return what to show in place of the table if it has no rows."""
        if analyses and all(map(self.why_not_for, analyses)):
            return self.why_not_for(analyses[0])
        left_out = self.left_out(*analyses)
        if left_out and not any(analysis.scales for analysis in analyses):
            return left_out
        return f"{self.empty} {left_out}".rstrip()

    def first_rows(self, analysis: Analysis) -> list[Row]:
        """Return the first page of rows, cached. One extra row signals that there are more."""
        return self._cached_rows(analysis, ROWS_ON_A_PAGE + 1)

    def all_rows(self, analysis: Analysis) -> list[Row]:
        """Return every row. They are cached, so that a page and its charts compute them once."""
        return self._cached_rows(analysis, None)

    def part(self, analysis: Analysis, name: Hashable, compute: Compute) -> list[Row]:
        """Return the rows that `compute` gives in place of the whole table, cached under `name`."""
        key = self._key(analysis), "part", name
        return analysis.once_a_revision(key, lambda: list(self.rows([analysis], compute)))

    def _key(self, analysis: Analysis) -> Hashable:
        """Return what the rows depend on, besides the study's revision and its gold."""
        outside = self.also_depends_on and self.also_depends_on(analysis)
        return self.name, outside, self.why_withheld(analysis), analysis.options_key

    def _cached_rows(self, analysis: Analysis, most: int | None) -> list[Row]:
        # The rows by the limit that cut them short, or under None once they are all known.
        known = analysis.once_a_revision(self._key(analysis), dict[int | None, list[Row]])
        if None not in known and most not in known:
            rows = list(islice(self.rows([analysis]), most))
            known[most if len(rows) == most else None] = rows
        return known[None][:most] if None in known else known[most]


def table(**fields: Any) -> Callable[[Compute], Table]:
    """Turn a function that yields rows into a `Table` of the same name, with these fields.

    Add the name to `tables.py`, so that the command and the API offer the table.
    """
    return lambda compute: Table(compute, **fields)


def with_interval(name: str, estimate: Any) -> Row:
    return {name: estimate.value, f"{name}_low": estimate.low, f"{name}_high": estimate.high}


def printed(row: Row) -> Row:
    """Return the row as a file holds it, with each list joined into one string."""
    return row | {c: "; ".join(row[c]) for c in _LIST_COLUMNS if isinstance(row.get(c), list)}


def _with_key_and_level(row: Row, analysis: Analysis) -> Row:
    """Replace each `Dimension` in the row by its key, and fill in the row's `level`."""
    for column in DIMENSION_COLUMNS:
        given = row.get(column)
        if isinstance(given, Dimension):
            row[column], row["level"] = given.key, row["level"] or given.asked_of
            if isinstance(given, AtLevel) and given.option:
                row["option"] = given.option
        elif given and not row["level"]:
            levels = [entry.asked_of for entry in analysis.dimensions if entry.key == given]
            row["level"] = levels[0] if len(levels) == 1 else None
    return row
