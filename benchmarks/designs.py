"""Made-up studies of each design: their files, and the commands that load them."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from benchmarks.measuring import sized

Command = list[str]
Row = Sequence[object]

PANEL = ("r0", "r1", "r2")
_CONVERSATIONS_OF_A_WORKER = 50
_SENTENCES = (
    "that sounds like a very hard week and I am sorry you had to carry it alone what happened "
    "next how did it feel maybe rest would help before talking with them again tomorrow"
)
_OPTIONS = np.array(["question", "reflection", "advice", "support", "other"])


@dataclass(frozen=True)
class Design:
    """A study that a panel of three and the judges rate in full, and each other rater in part."""

    types: Sequence[str] = ("scale",)  # The dimensions take these in turn.
    asked_of: str = "conversation"
    dimensions: int = 6
    conversations: int = 50
    turns: int = 4
    systems: int = 4  # Each replies to every context.
    raters: int = 0
    judges: int = 2
    participants: int = 0  # They chat, and their chats are the conversations.

    @property
    def has_pairs(self) -> bool:
        return "preference" in self.types


_PEOPLE: dict[str, Any] = sized({"raters": 10, "judges": 3}, tiny={"raters": 1, "judges": 1})
# Each usual study, and what is made ten times as many.
DESIGNS = {
    "scales": (
        Design(dimensions=sized(6, tiny=1), conversations=sized(500, tiny=24), **_PEOPLE),
        ("conversations", "raters", "judges", "dimensions", "systems"),
    ),
    "categories": (
        Design(("choice", "choices", "scale"), "turn", 3, sized(100, tiny=12), 20, **_PEOPLE),
        ("conversations", "raters", "judges", "dimensions"),
    ),
    "pairs": (
        Design(("preference",), "conversation", 2, sized(450, tiny=24), systems=3, **_PEOPLE),
        ("conversations", "raters", "judges", "dimensions"),
    ),
    "chats": (
        Design(asked_of="both", dimensions=sized(6, tiny=1), participants=sized(40, tiny=6)),
        ("participants",),
    ),
}


def commands(folder: Path, slug: str, design: Design) -> list[Command]:
    """Write a study's files, and return the commands that make it, with its gold set."""
    generator = np.random.default_rng(list(slug.encode()))
    keys = [f"c{n}" for n in range(design.conversations)]
    texts = write(folder / f"{slug}-conversations.csv", _texts(generator, design))
    return [
        *beginning(folder, slug, design),
        ["import_conversations", texts, "--study", slug],
        *([["pair", "--study", slug]] if design.has_pairs else []),
        *rating(folder, slug, design, keys),
    ]


def beginning(folder: Path, slug: str, design: Design) -> list[Command]:
    """Write the framework's file, and return the commands that make an empty study under it."""
    types = islice(cycle(design.types), design.dimensions)
    dimensions = [_dimension(number, type, design) for number, type in enumerate(types)]
    file = folder / "made_up.toml"
    file.write_text(tomli_w.dumps({"key": "made_up", "name": "Made up", "dimensions": dimensions}))
    chats = ["--chats"] if design.participants else []
    return [["load_framework", str(file)], ["create_study", slug, "--framework", "made_up", *chats]]


def rating(folder: Path, slug: str, design: Design, keys: list[str]) -> list[Command]:
    """Write ratings of these conversations, and return the commands that add them and gold."""
    generator = np.random.default_rng(list(slug.encode()))
    ratings = write(folder / f"{slug}-ratings.csv", _ratings(generator, design, keys))
    return [
        ["import_ratings", ratings, "--study", slug],
        ["set_gold", "--study", slug, "--raters", ",".join(PANEL)],
    ]


def write(file: Path, rows: Iterable[Row]) -> str:
    with file.open("w", newline="") as opened:
        csv.writer(opened).writerows(rows)
    return str(file)


def words(generator: np.random.Generator) -> str:
    return " ".join(generator.choice(_SENTENCES.split(), generator.integers(8, 60)))


def _dimension(number: int, type: str, design: Design) -> dict[str, object]:
    dimension: dict[str, object] = {"key": f"d{number}", "label": f"Quality {number}", "type": type}
    if type == "scale":
        dimension["scale"] = {"min": 1, "max": 5}
    elif type != "preference":
        dimension["options"] = _OPTIONS.tolist()
    return dimension | {"question": "What do you think?", "asked_of": design.asked_of}


def _texts(generator: np.random.Generator, design: Design) -> Iterator[Row]:
    yield "conversation_id", "turn", "speaker", "text", "system", "context_id", "topic", "reference"
    for n in range(design.conversations):
        context, system = divmod(n, design.systems)
        if not system:
            *opening, reference = (words(generator) for _ in range(design.turns))
        for turn, text in enumerate([*opening, words(generator)], 1):
            speaker = "seeker" if turn % 2 else "supporter"
            yield f"c{n}", turn, speaker, text, f"s{system}", context, f"t{context % 8}", reference


def _ratings(generator: np.random.Generator, design: Design, keys: list[str]) -> Iterator[Row]:
    items: Sequence[Row] = [(key,) for key in keys]
    if design.has_pairs:
        starts = range(0, len(keys), design.systems)
        items = [pair for n in starts for pair in combinations(keys[n : n + design.systems], 2)]
    turns = {"conversation": [""], "turn": [], "both": [""]}[design.asked_of]
    turns += map(str, range(2, design.turns + 1, 2) if design.asked_of != "conversation" else ())
    # Conversations differ as a whole, so that some have no poor turn.
    quality = generator.normal(3.3, 0.9, (len(items), 1, 1))
    truth = generator.normal(quality, 0.5, (len(items), len(turns), design.dimensions))
    kinds = dict.fromkeys(PANEL, "expert") | {f"m{n}": "llm" for n in range(design.judges)}
    kinds |= {f"w{n}": "crowd" for n in range(design.raters)}
    if design.raters and tuple(design.types) == ("scale",):
        kinds["seekers"] = "self"
    ids = ["conversation_id", "versus"][: len(items[0])]
    yield *ids, "turn", "rater", "kind", *(f"d{n}" for n in range(design.dimensions))
    for rater, kind in kinds.items():
        own = generator.permutation(len(items))
        own = own[:_CONVERSATIONS_OF_A_WORKER] if kind == "crowd" else own
        points = generator.normal(truth[own], 0.6).round().clip(1, 5).astype(int)
        columns = zip(cycle(design.types), points.transpose(2, 0, 1))
        answers = np.stack([_answers(type, column) for type, column in columns], axis=-1).tolist()
        for n, sheet in zip(own, answers, strict=True):
            for turn, row in zip(turns, sheet, strict=True):
                yield *items[n], turn, rater, kind, *row


def _answers(type: str, points: np.ndarray) -> np.ndarray:
    """Turn points from 1 to 5 into answers to a question of this type."""
    answers = {
        "scale": ["1", "2", "3", "4", "5"],
        "choice": _OPTIONS,
        "choices": ["none", "question", "question|reflection", "advice|support", "other"],
        "preference": ["worse", "worse", "tie", "better", "better"],
    }
    return np.array(answers[type])[points - 1]
