"""A SENSE-7 study of conversations with two replies each."""

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.studies.setup import create_study

TURNS = ("", 2, 4)
_SAID = ("seeker,I am tired", "supporter,Tell me more", "seeker,Work", "supporter,😀 hi again")


def sense7_study(size):
    study = create_study("sense", "sense7")
    rows = "".join(f"c{n},{turn}\n" for n in range(size) for turn in _SAID)
    ConversationsPlan(study, [File("c.csv", f"id,role,text\n{rows}".encode())], Options()).apply()
    return study


def rate(study, ratings):
    """Import ratings, each as (conversation number, rater, turn, dimension, value)."""
    rows = "".join(f"c{','.join(map(str, rating))}\n" for rating in ratings)
    file = File("r.csv", f"id,rater,turn,dimension,value\n{rows}".encode())
    RatingsPlan(study, [file], Options()).apply()
    study.refresh_from_db()
