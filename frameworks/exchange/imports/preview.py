"""Turning an import's plan into plain data, which is saved and then shown on the preview page."""

import re
from dataclasses import asdict
from typing import Any

from frameworks.exchange.imports.plan import Plan
from frameworks.exchange.options import FLAGS, OPTIONS, UNSET
from frameworks.exchange.problems import MOST_LISTED, Problem
from frameworks.storable import storable

_NAMES = {flag: name for name, flag in FLAGS.items()}
# Matches a flag and its value. Quoted text is matched first, so that no flag is found inside it.
_FLAG = re.compile(r'“.*?”|(?<![\w-])(--[a-z][a-z-]*)(?:[ =]"([^"]*)"|=-?\d+| [A-Z][A-Z,]*\b)?')


def preview_of(plan: Plan) -> dict[str, Any]:
    first, more = plan.problems.grouped(MOST_LISTED)
    problems = [
        asdict(one) | {"message": for_page(_without_advice(one)), "controls": _controls(one)}
        for one in first
    ]
    found = {
        "summary": plan.summary,
        "changes_something": plan.changes_something,
        "different": plan.different,
        "replaced": plan.differences,
        "notes": list(map(for_page, plan.notes)),
        "warnings": plan.warnings,
        "files": [
            {
                "name": one.table.file.name,
                "format": one.table.grid.description,
                "encoding_note": for_page(one.encoding_note),
                "columns": one.columns,
            }
            for one in plan.understood
        ],
        "problems": problems,
        "problem_count": len(first) + more,
        **plan.preview_sample(),
    }
    return storable(found)  # A problem may quote a character that the database would refuse.


def for_page(message: str) -> str:
    """Reword a message for the web page: replace each command-line flag with its field's label."""
    return _FLAG.sub(
        lambda match: f"“{OPTIONS[_NAMES[match[1]]].label}”" if match[1] in _NAMES else match[0],
        message,
    )


def _controls(problem: Problem) -> list[tuple[str, str]]:
    """List the form controls that the preview page shows beside a problem.

    There is a control for each option that the problem asks for or mentions. Each is a pair of the
    option's name and the value that it is about, such as `("labels", "maybe")`.
    """
    option, subjects = problem.asks or ("", "")
    found = [(option, subject) for subject in subjects.split("\n") if option]
    for flag, value in _FLAG.findall(problem.message):
        if (name := _NAMES.get(flag)) == "columns" and value:
            found.append((name, value.rpartition("=")[0]))
        elif name and name != option and UNSET[name] != {}:
            found.append((name, value if name == "leave_out" else ""))
    return list(dict.fromkeys(found))


def _without_advice(problem: Problem) -> str:
    """Remove the advice about command-line flags from the end of a problem's message.

    The web page shows form controls for those options instead.
    """
    own_words = re.sub(r'“.*?”|".*?"', lambda quoted: "x" * len(quoted[0]), problem.message)
    advice = re.search(r"(?<=[.?]) [^.?]*--[a-z]", own_words) if problem.asks else None
    return problem.message[: advice.start()] if advice else problem.message
