"""Prolific's own list of a study's submissions, set beside those who joined here."""

from dataclasses import dataclass

from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import plain, read_table
from frameworks.models import Participant
from frameworks.wording import listed, quoted

# The statuses: https://docs.prolific.com/api-reference/submissions/submission-object
# Each text is also the reason that is recorded for an exclusion.
REASONS = {
    "returned": "Returned the study on Prolific",
    "rejected": "Rejected on Prolific",
    "timedout": "Timed out on Prolific",
    "screenedout": "Screened out on Prolific",
    "unknown": "Not in Prolific’s list",
}
_RESERVED = "reserved"  # They hold a place on Prolific, and have not opened the study yet.
_COLUMNS = {"participantid": "Participant id", "status": "Status"}
_MOST_ROWS = 50_000


@dataclass
class Finding:
    participant: Participant
    status: str  # a key of REASONS

    @property
    def reason(self) -> str:
        return REASONS[self.status]

    @property
    def exclude_by_default(self) -> bool:
        """Whether the page ticks this participant for exclusion before the manager chooses.

        It does not tick one who timed out but finished, since Prolific often approves those later,
        nor one who is missing from the list, since the list may be old. Nor does it tick one who
        was screened out, since they were paid and a manager may have passed them since.
        """
        if self.status == "timedout":
            return not self.participant.has_finished
        return self.status in ("returned", "rejected")

    @property
    def needs_a_look(self) -> bool:
        """Being screened out needs none if it is what Attune told the participant."""
        is_expected = self.participant.state in ("screened out", "no work left")
        return self.status in REASONS and not (self.status == "screenedout" and is_expected)


@dataclass
class Comparison:
    findings: list[Finding]
    in_order: int  # participants whom Prolific lists with no cause to exclude them
    absent: list[tuple[str, str]]  # ids and statuses of those who took part on Prolific only


def compare(file: File, participants: list[Participant]) -> Comparison:
    statuses = _statuses(file)
    joined = {one.platform_id.casefold(): one for one in participants if one.platform_id}
    found = [Finding(one, plain(statuses.get(id, "unknown"))) for id, one in joined.items()]
    findings = [finding for finding in found if finding.needs_a_look]
    absent = [(id, s) for id, s in statuses.items() if id not in joined and _standing(s) > 1]
    findings.sort(key=lambda finding: list(REASONS).index(finding.status))
    return Comparison(findings, len(found) - len(findings), absent)


def _standing(status: str) -> int:
    """0 if a submission ended early, 1 if it has not begun, and 2 if it is under way or done."""
    return 0 if plain(status) in REASONS else 1 if plain(status) == _RESERVED else 2


def _statuses(file: File) -> dict[str, str]:
    """By id, in small letters. If someone has several rows, the one in best standing counts."""
    # Ids and statuses are in ASCII, so any encoding will do for a list that Excel has saved.
    table = read_table(file, Options(encoding="latin-1"), lambda name: plain(name) in _COLUMNS)
    header = list(map(plain, table.header))
    if missing := [quoted(name) for key, name in _COLUMNS.items() if key not in header]:
        raise file.fault(
            f"it has no column {listed(missing)}. Upload the demographic data of the study's "
            "submissions, as Prolific gives it."
        )
    statuses: dict[str, str] = {}
    problems = Problems()
    for count, (number, cells) in enumerate(table.rows(problems), 1):
        if count > _MOST_ROWS:
            raise file.fault(f"it has more than {_MOST_ROWS:,} rows. Upload one study's list.")
        id, status = (cells[header.index(key)].strip().casefold() for key in _COLUMNS)
        if not (id and status):
            problems.add(table.problem("it lacks a participant id or a status.", number))
        elif _standing(status) >= _standing(statuses.get(id, "unknown")):
            statuses[id] = status
    if problems:
        raise BadFile(problems)
    if not statuses:
        raise file.fault("it lists nobody.")
    return statuses
