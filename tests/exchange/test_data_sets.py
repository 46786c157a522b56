"""The manual's command for each public data set, on made-up files of the same shape."""

import json
import shlex

import pytest

from frameworks.studies.setup import create_study
from tests import make
from tests.exchange.test_field_files import FIELD
from tests.sites import ROOT

SECTIONS = dict(
    part.split("\n", 1)
    for part in (ROOT / "docs/files.md")
    .read_text("utf-8")
    .split("## Public data")[1]
    .split("\n### ")[1:]
)
ESCONV = json.loads((FIELD / "ratings_without_ids.json").read_text("utf-8"))
for record in ESCONV:
    record["survey_score"]["seeker"]["initial_emotion_intensity"] = "5"
    record["survey_score"]["supporter"] = {"relevance": "3"}
FED = [
    record | {"annotations": {"Fluency": [4, "N/A (too short)", 5]}}
    for record in json.loads((FIELD / "context_user_system.json").read_text("utf-8"))
]
EPITOME = """sp_id,rp_id,seeker_post,response_post,level,rationales
aa1,bb1,I feel flat.,Since when? And why?,2,Since when?|And why?|
aa1,bb2,I feel flat.,Cheer up.,0,
aa2,bb3,Nobody calls.,Who might?,1,Who might?|
aa2,bb3,Nobody calls.,Who might?,2,Who might?|
"""
FILES = {  # the content, and how many conversations, turns and ratings it holds
    "EmpatheticDialogues": ((FIELD / "empatheticdialogues_raw.csv").read_bytes(), 2, 6, 0),
    "EPITOME": (EPITOME, 3, 6, 2),
    "ESConv": (json.dumps(ESCONV), 2, 4, 4),
    "AnnoMI": ((FIELD / "header_skipped.csv").read_bytes(), 2, 5, 0),
    "DailyDialog": ((FIELD / "turns_without_speakers.jsonl").read_bytes(), 2, 4, 0),
    "FED": (json.dumps(FED), 2, 8, 4),
}


@pytest.mark.parametrize("name", SECTIONS)
def test_the_manuals_commands(frameworks, write, name):
    study = create_study("mine", "epitome" if name == "EPITOME" else "empatheticdialogues")
    content, *expected = FILES[name]
    for line in SECTIONS[name].splitlines():
        if line.startswith("attune "):
            _, command, file, *options = shlex.split(line)
            make.command(command, write(content, file), *options)
    texts = make.texts(study)
    assert [len(texts), sum(map(len, texts.values())), len(make.stored(study))] == expected
