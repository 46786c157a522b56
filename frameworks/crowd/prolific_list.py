"""Prolific's own list of a study's submissions, set beside those who joined here."""

from dataclasses import dataclass

from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problems
from frameworks.exchange.reading.file import File
from frameworks.exchange.reading.table import plain, read_table
from frameworks.models import Participant
from frameworks.wording import listed, quoted

# Each is also the reason that is recorded for an exclusion.
REASONS = {
    "returned": "Returned the study on Prolific",
    "rejected": "Rejected on Prolific",
    "timedout": "Timed out on Prolific",
    "unknown": "Not in Prolific’s list",
}
_COLUMNS = {"participantid": "Participant id", "status": "Status"}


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
        nor one who is missing from the list, since the list may be old.
        """
        if self.status == "timedout":
            return not self.participant.has_finished
        return self.status != "unknown"


@dataclass
class Comparison:
    findings: list[Finding]
    in_order: int  # participants whom Prolific lists with no cause to exclude them
    absent: list[tuple[str, str]]  # the ids and statuses of those who never joined here


def compare(file: File, participants: list[Participant]) -> Comparison:
    statuses = _statuses(file)
    joined = {one.platform_id.casefold(): one for one in participants if one.platform_id}
    found = [Finding(one, plain(statuses.get(id, "unknown"))) for id, one in joined.items()]
    findings = [finding for finding in found if finding.status in REASONS]
    absent = [(id, s) for id, s in statuses.items() if id not in joined and plain(s) not in REASONS]
    findings.sort(key=lambda finding: list(REASONS).index(finding.status))
    return Comparison(findings, len(found) - len(findings), absent)


def _statuses(file: File) -> dict[str, str]:
    """By id, in small letters. If someone has several rows, one in good standing counts."""
    table = read_table(file, Options(), lambda name: plain(name) in _COLUMNS)
    header = list(map(plain, table.header))
    if missing := [quoted(name) for key, name in _COLUMNS.items() if key not in header]:
        raise file.fault(
            f"it has no column {listed(missing)}. Upload the demographic data of the study's "
            "submissions, as Prolific gives it."
        )
    statuses: dict[str, str] = {}
    problems = Problems()
    for number, cells in table.rows(problems):
        id, status = (cells[header.index(key)].strip().casefold() for key in _COLUMNS)
        if not (id and status):
            problems.add(table.problem("it lacks a participant id or a status.", number))
        elif plain(statuses.get(id, "unknown")) in REASONS:
            statuses[id] = status
    if problems:
        raise BadFile(problems)
    if not statuses:
        raise file.fault("it lists nobody.")
    return statuses
