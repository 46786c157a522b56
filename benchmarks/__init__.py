"""The measurements behind docs/measurements.md. Each ratio compares two things timed in one run.

Each name below is a module with a function `run`. The other modules make studies, start servers and
play raters for them.
"""

NAMES = (
    "claims",
    "coverage",
    "more_conversations",
    "rounds",
    "kappa",
    "contrasts",
    "metrics",
    "files",
    "live_report",
    "growth",
    "many_studies",
    "rating",
    "rater_pages",
    "coding",
    "assignment",
    "processes",
    "saves_beside_reports",
    "chats",
    "judging",
    "load",
)
