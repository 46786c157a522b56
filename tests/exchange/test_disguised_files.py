"""However a file is named, ordered, nested, shaped or encoded: the same result, or a question."""

import json
import os
import random
import re

import pandas as pd
import pytest
from django.core.management import CommandError

from frameworks.exchange.imports.ratings.plan import RatingsPlan
from frameworks.exchange.imports.undo import undo
from frameworks.exchange.options import Options
from frameworks.exchange.reading.file import File
from frameworks.studies.setup import create_study
from tests import make

SEEDS = [
    pytest.param(seed, marks=[pytest.mark.slow] if seed else [])
    for seed in range(int(os.environ.get("ATTUNE_TEST_SEEDS", "6")))
]
NAMES = {
    "conversation_id": [
        "conversation_id",
        "id",
        "Gespräch",
        "sample_id",
        "Subject",
        "المحادثة",
        "对话",
        "V1",
    ],
    "rater": ["rater", "Coded by", "Bewerter", "user", "المقيّم", "评分者", "who", "V2"],
    "dimension": ["dimension", "Merkmal", "aspect", "البعد"],
    "value": ["value", "Wert", "given", "القيمة"],
}
KEYS, ASKED = ["conversation_id", "rater"], ["empathy", "fluency"]
RATERS = [["r1", "r2", "r3"], ["Ana", "Ben", "Cai"], ["A3X9K", "A77QP", "AB12Z"], ["1", "2", "3"]]
EXTRAS = {
    "text": lambda chance, row: f"The seeker of {row.get('conversation_id')} has had a long week.",
    "note": lambda chance, row: chance.choice(["", "", "hard to say, really", "ok"]),
    "time": lambda chance, row: f"2026-01-{chance.randint(10, 28)} 10:{chance.randint(10, 59)}",
    "seconds": lambda chance, row: chance.randint(20, 900),
    "row code": lambda chance, row: f"{chance.getrandbits(40):x}",
    "source": lambda chance, row: "pilot",
    "group": lambda chance, row: "even" if len(str(row.get("conversation_id"))) % 2 else "odd",
    "empty": lambda chance, row: "",
}


def ratings(chance):
    size = chance.choice([5, 8, 30])
    ids = chance.choice([[f"k{n * 7}" for n in range(size)], [str(n + 1) for n in range(size)]])
    raters = chance.choice(RATERS)
    truth = {key: chance.randint(1, 5) for key in ids}
    return pd.DataFrame(
        {"conversation_id": key, "rater": rater}
        | {name: min(5, max(1, truth[key] + chance.randint(-1, 1))) for name in ASKED}
        for key in ids
        for rater in raters
    )


def shapes(data):
    """Return, for each shape of file, its tables and how many dimensions they hold."""
    one = data.pivot(index="conversation_id", columns="rater", values="empathy")
    long = data.melt(["conversation_id", "rater"], var_name="dimension")
    return {
        "wide": ([data], 2),
        "long": ([long], 2),
        "a file for each rater": (
            [own.drop(columns="rater") for _, own in data.groupby("rater")],
            2,
        ),
        "a column for each rater": ([one.reset_index()], 1),
        "a row for each rater": ([one.T.reset_index()], 1),
        "a record in a cell": ([data[KEYS].assign(answer=data[ASKED].to_dict("records"))], 2),
        "a list of records": (by_conversation(data, lambda rows: {"given": rows}), 2),
        "lists of one length": (
            by_conversation(data, lambda rows: pd.DataFrame(rows).to_dict("list")),
            2,
        ),
        "a group of columns for each rater": (by_conversation(data, numbered_columns), 2),
    }


def by_conversation(data, arrange):
    """Make a row for each conversation, with the raters in any order."""
    own = data.sample(frac=1, random_state=0).groupby("conversation_id")[["rater", *ASKED]]
    return [
        pd.DataFrame({"conversation_id": key} | arrange(g.to_dict("records")) for key, g in own)
    ]


def numbered_columns(rows):
    return {f"{name}_{n}": cell for n, row in enumerate(rows, 1) for name, cell in row.items()}


def renamed(value, names):
    if isinstance(value, dict):
        return {
            re.sub(r"^\D+?(?=(_\d)?$)", lambda m: names.get(m[0], m[0]), name): renamed(one, names)
            for name, one in value.items()
        }
    return [renamed(one, names) for one in value] if isinstance(value, list) else value


def saved(chance, table):
    """Save a table in some encoding, as JSON or as CSV, where lists look as Python prints them."""
    rows = table.astype(object).where(table.notna(), None).to_dict("records")
    text = chance.choice(
        [
            table.to_csv(index=False),
            table.to_csv(index=False, sep=";"),
            "\n".join(json.dumps(row, ensure_ascii=False) for row in rows),
            json.dumps({"results": rows}, ensure_ascii=False),
            json.dumps([{"record": row} for row in rows], ensure_ascii=False),
        ]
    )
    return text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "gb18030"]))


def disguised(chance, tables):
    names = {
        usual: chance.choice([usual, chance.choice(others)]) for usual, others in NAMES.items()
    }
    extras = {
        f"Spalte {letter}": EXTRAS[kind]
        for letter, kind in zip(
            "ABC", chance.sample(sorted(EXTRAS), chance.randint(0, 3)), strict=False
        )
    }
    for table in tables:
        rows = table.to_dict("records")
        rows = [row | {name: cell(chance, row) for name, cell in extras.items()} for row in rows]
        changed = pd.DataFrame(renamed(chance.sample(rows, len(rows)), names))
        yield saved(chance, changed[chance.sample(list(changed), changed.shape[1])])


def alphas(files):
    """Return the figures, or the message of a refusal."""
    try:
        done = make.command("score", *files, "--scale=1-5", "--table=groups", "--format=json")
    except CommandError as refusal:
        return str(refusal)
    return sorted(round(row["alpha_interval"] or 0, 9) for row in json.loads(done.out))


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_score_gives_the_same_figures_or_asks(write, seed):
    chance, same = random.Random(seed), 0
    for _ in range(4):
        data = ratings(chance)
        for shape, (tables, dimensions) in shapes(data).items():
            clean = data.iloc[:, : 2 + dimensions].to_csv(index=False)
            texts = list(disguised(chance, tables))
            found = alphas([write(text, f"{n}.csv") for n, text in enumerate(texts)])
            if isinstance(found, str):
                assert "--" in found, (shape, texts[0])
            else:
                assert found == alphas([write(clean)]), (shape, texts[0])
                same += 1
    assert same  # Without this, asking about every file would pass.


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_an_import_stores_the_same_ratings_or_asks(frameworks, write, seed):
    chance, same = random.Random(seed), 0
    data = ratings(chance)
    study = create_study("s", "empatheticdialogues")
    texts = data[["conversation_id"]].drop_duplicates().assign(post="Hi", reply="Oh")
    make.command("import_conversations", write(texts.to_csv(index=False)), "--study=s")
    # If each conversation has one rater, no clash of rows reveals a missed column of raters.
    for some in (data, data.groupby("conversation_id").sample(random_state=seed)):
        for shape, (tables, dimensions) in [*shapes(some).items()] * 3:
            files = [File(f"{n}.csv", text) for n, text in enumerate(disguised(chance, tables))]
            plan = RatingsPlan(
                study, files, Options(dimension="empathy" if dimensions == 1 else "")
            )
            if plan.problems:
                assert "--" in str(plan.problems), (shape, files[0].content)
            else:
                found = sorted(rater.ratings for rater in plan.raters)
                expected = sorted(some.groupby("rater").size() * dimensions)
                assert found == expected, (shape, files[0].content)
                run = plan.apply()
                stored = sorted(
                    (key[0], key[2], value) for key, value in make.stored(study).items()
                )
                long = some.iloc[:, : 2 + dimensions].melt(["conversation_id", "rater"])
                assert stored == sorted(
                    long.drop(columns="rater").itertuples(index=False, name=None)
                )
                undo(run)
                same += 1
    assert same
