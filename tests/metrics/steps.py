"""Studies of several systems' replies."""

import csv
import io

import numpy as np

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.metrics.pooling import Pool
from frameworks.models import Study
from frameworks.studies.setup import create_study
from tests import make

# A reference, and the replies of two systems
ENGLISH = [
    ("I am so sorry, that sounds hard.", "That sounds hard. I am sorry.", "Sorry to hear that."),
    ("What a relief! How do you feel now?", "How do you feel about it now?", "What a day it was!"),
    (
        "You don't have to face it alone.",
        "You do not have to face that alone.",
        "It is what it is.",
    ),
    ("That must have hurt a great deal.", "That must have hurt you.", "Try to get a great sleep."),
    (
        "Tell me more about what happened.",
        "Can you tell me more about it?",
        "Tell me what you want.",
    ),
    ("Well done, you worked hard for it.", "Well done, you worked so hard!", "Well, it is done."),
]
ARABIC = [
    ("أنا آسف جدا، هذا صعب عليك.", "هذا صعب عليك، أنا آسف جدا.", "آسف لسماع ذلك."),
    ("كيف تشعر الآن بعد ما حدث؟", "كيف تشعر الآن بعد ذلك؟", "ما حدث قد حدث."),
    ("لست وحدك في هذا، أنا معك.", "أنت لست وحدك في هذا أبدا.", "في هذا خير."),
    ("لا بد أن ذلك آلمك كثيرا.", "لا بد أن ذلك كان مؤلما.", "نم كثيرا ولا تفكر."),
    ("أخبرني أكثر عما جرى معك اليوم.", "أخبرني أكثر عما جرى.", "اليوم يوم جميل."),
    ("ألف مبروك، تعبت كثيرا من أجل هذا!", "ألف مبروك، تعبت كثيرا!", "مبروك هذا جيد."),
]


def study_of(rows, slug="s"):
    """Context n has the reference `rows[n][0]`, and then the replies of `a` and of `b`."""
    study, text = create_study(slug, "aeconvs"), io.StringIO()
    csv.writer(text).writerows(
        [
            ("context_id", "system", "context", "reply", "reference"),
            *(
                (f"c{n}", system, f"Trouble {n}", reply, reference)
                for n, (reference, *replies) in enumerate(rows)
                for system, reply in zip("ab", replies, strict=False)
            ),
        ]
    )
    ConversationsPlan(study, [File("c.csv", text.getvalue().encode())], Options()).apply()
    return Study.objects.get(pk=study.pk)


def measure(*more, run=make.command):
    return run("measure", "--study", "s", *more)


def figures(table="metrics", *more):
    """The rows by system and metric, or by system and dimension."""
    rows = make.report(table, "--study", "s", *more)
    return {(row["system"], row["metric"] or row["dimension"]): row for row in rows}


def measurements():
    rows = make.records(make.command("export", "--study", "s", "--layout", "measurements").out)
    return {
        (row["conversation_id"], row["metric"]): (row["value"] and float(row["value"]), row["note"])
        for row in rows
    }


def pool_of(kind, scores):
    """Pool these scores, with each reply as a unit of its own."""
    values = np.array([one.value for one in scores], float)
    return Pool(kind, values, [one.terms for one in scores], np.arange(len(scores)))
