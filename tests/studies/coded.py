"""A study under `coding.toml`, whose panel agrees except where a test says otherwise."""

import random

from frameworks.exchange.imports.conversations.plan import ConversationsPlan
from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.models import Study
from frameworks.studies.setup import create_study
from tests import make

BEHAVIOURS = ("question", "advice", "reflection")


def truth(number, turns=4):
    """{(dimension, turn): answer} for conversation `number`. Turn 2 is a reflection in c2, c5..."""
    chance = random.Random(number)
    answers = {("topics", 0): chance.choice(["none", "work", "work|health"])}
    answers["warmth", 0] = chance.choice("12345")
    for turn in range(2, turns + 1, 2):
        answers["response", turn - 1] = chance.choice(["change", "sustain", "neutral"])
        answers["behaviour", turn] = BEHAVIOURS[(number + turn // 2 - 1) % 3]
        if answers["behaviour", turn] == "reflection":
            answers["depth", turn] = chance.choice("123")
    return answers


def study(differences=None, size=12, turns=4, raters="abc", gold="a,b"):
    """`differences` is {(rater, conversation's number, dimension, turn): an answer, or None}."""
    if differences is None:
        differences = {("b", 0, "behaviour", 2): "praise", ("c", 1, "response", 1): None}
    make.command("load_framework", make.INPUTS / "coding.toml")
    made = create_study("coded", "coding")
    texts = "".join(
        f"c{n},{'AB'[n % 2]},{('supporter', 'seeker')[turn % 2]},Words {turn} of {n}.\n"
        for n in range(size)
        for turn in range(1, turns + 1)
    )
    file = File("c.csv", f"id,system,role,text\n{texts}".encode())
    ConversationsPlan(made, [file], Options()).apply()
    answers = {
        (rater, n, *item): answer
        for rater in raters
        for n in range(size)
        for item, answer in truth(n, turns).items()
    }
    rows = "".join(
        f"c{n},{turn or ''},{rater},expert,{key},{answer}\n"
        for (rater, n, key, turn), answer in (answers | differences).items()
        if answer
    )
    file = File("r.csv", f"id,turn,rater,kind,dimension,value\n{rows}".encode())
    RatingsPlan(made, [file], Options()).apply()
    make.command("set_gold", "--study", "coded", "--raters", gold)
    return Study.objects.get(pk=made.pk)
