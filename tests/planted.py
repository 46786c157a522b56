"""A study with one odd word in all its parts, by which a test can tell that it was given away."""

import io
import zipfile

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Framework, Study
from frameworks.studies.frameworks.changes import add_framework
from frameworks.studies.frameworks.files import document_of, parse
from frameworks.studies.setup import create_study
from tests import make

WORD = "quokka"


def plant():
    """Make the study, and a framework for it alone. Its rater r1 has a namesake in `rated`."""
    document = document_of(Framework.objects.get(key="lend_an_ear"))
    document["dimensions"][0]["question"] = f"Is it a {WORD}?"
    add_framework(*parse(document | {"key": f"{WORD}s", "name": f"On {WORD}s", "summary": WORD}))
    study = create_study(WORD, f"{WORD}s", name=f"The {WORD} study", guidelines=WORD)
    texts = "".join(f"{WORD}{n},My {WORD} is ill,Poor {WORD} {n},{WORD}\n" for n in range(12))
    file = File(f"{WORD}.csv", f"id,post,reply,{WORD}_kind\n{texts}".encode())
    ConversationsPlan(study, [file], Options()).apply()
    rows = "".join(
        f"{WORD}{n},{rater},{make.KEYS[0]},{1 + (n + (n % 4 == at)) % 5}\n"
        for at, rater in enumerate((f"{WORD}_a", f"{WORD}_b", "r1"))
        for n in range(12)
    )
    file = File(f"{WORD}.csv", f"id,rater,dimension,value\n{rows}".encode())
    RatingsPlan(study, [file], Options()).apply()
    study.gold_sets.create(name=f"{WORD}s", is_default=True).members.set(study.raters.all())
    return Study.objects.get(pk=study.pk)


def holds_word(response):
    """Whether the word is in a response's headers or body, or in a file zipped within it."""
    return _is_in(str(response.headers).encode()) or _is_in(response.getvalue())


def _is_in(content):
    if not content.startswith(b"PK"):
        return WORD.encode() in content.lower()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return any(WORD in name or _is_in(archive.read(name)) for name in archive.namelist())
