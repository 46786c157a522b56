"""A plan as plain data, which a worker can store and any server can show."""

import re
from dataclasses import asdict
from typing import Any

from frameworks.exchange.plan import Plan
from frameworks.exchange.problems import Problem
from frameworks.exchange.reading.table import UNSTORABLE

_ON_PAGE = "choose another under More options"


def preview_of(plan: Plan) -> dict[str, Any]:
    asks = dict.fromkeys(problem.asks for problem in plan.problems.kept if problem.asks)
    found = {
        "summary": plan.summary,
        "changes_something": plan.changes_something,
        "different": plan.different,
        "notes": plan.notes,
        "files": [
            {
                "name": one.table.file.name,
                "format": one.table.grid.description.replace("give --encoding", _ON_PAGE),
                "columns": one.columns,
            }
            for one in plan.understood
        ],
        "problems": [
            asdict(problem) | {"message": _for_page(problem)} for problem in plan.problems.kept
        ],
        "problem_count": plan.problems.count,
        "asks": [(option, one) for option, subject in asks for one in subject.split("\n")],
        **plan.glimpse(),
    }
    return _storable(found)


def _for_page(problem: Problem) -> str:
    """Without the closing advice on a command's option, for which the page has a control."""
    own_words = re.sub(r"“.*?”", lambda quoted: "x" * len(quoted[0]), problem.message)
    advice = re.search(r"(?<=\.) [^.]*--[a-z]", own_words) if problem.asks else None
    return problem.message[: advice.start()] if advice else problem.message


def _storable(value: Any) -> Any:
    """A problem may quote the very character that no database can hold."""
    if isinstance(value, dict):
        return {key: _storable(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_storable(inner) for inner in value]
    return UNSTORABLE.sub("\ufffd", value) if isinstance(value, str) else value
