"""Comparing Prolific's list of a study's submissions with the participants who joined here."""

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
_RESERVED = "reserved"  # the status of a worker who has a place on Prolific but has not begun
_COLUMNS = {"participantid": "Participant id", "status": "Status"}
_MOST_ROWS = 50_000


@dataclass
class Finding:
    """A participant, with the status that Prolific's list gives them."""

    participant: Participant
    status: str  # a key of REASONS

    @property
    def reason(self) -> str:
        return REASONS[self.status]

    @property
    def exclude_by_default(self) -> bool:
        """Whether the participant's "exclude" checkbox starts out ticked for the manager.

        It starts unticked in three cases. The participant timed out but finished, which Prolific
        often approves later. Or they are missing from Prolific's list, which may just be old. Or
        they were screened out: they were paid, and a manager may have passed them since.
        """
        if self.status == "timedout":
            return not self.participant.has_finished
        return self.status in ("returned", "rejected")

    @property
    def needs_a_look(self) -> bool:
        """Whether the status may be a reason to exclude the participant.

        Prolific's status "screened out" is not flagged if Attune itself gave the participant the
        screened-out code.
        """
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
    absent = [(id, s) for id, s in statuses.items() if id not in joined and _rank(s) > 1]
    findings.sort(key=lambda finding: list(REASONS).index(finding.status))
    return Comparison(findings, len(found) - len(findings), absent)


def _rank(status: str) -> int:
    """Rank a status: 0 if the submission ended early, 1 if not begun, 2 if under way or done."""
    return 0 if plain(status) in REASONS else 1 if plain(status) == _RESERVED else 2


def _statuses(file: File) -> dict[str, str]:
    """Read each participant's status, by their id in lower case.

    If a participant has several rows, the status with the highest `_rank` counts.
    """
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
        elif _rank(status) >= _rank(statuses.get(id, "unknown")):
            statuses[id] = status
    if problems:
        raise BadFile(problems)
    if not statuses:
        raise file.fault("it lists nobody.")
    return statuses
