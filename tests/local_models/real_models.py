"""Generating and measuring with real models. It runs only when it is named: see the docs."""

import os
import time
from contextlib import suppress

import bert_score
import pytest
from django.core.management import CommandError
from sentence_transformers import SentenceTransformer

from frameworks.metrics.kinds import KINDS
from frameworks.metrics.texts import texts_in
from frameworks.models import Study
from tests import make
from tests.metrics.steps import measure, measurements
from tests.sites import ROOT

BRIEF = "Reply to the person with empathy, in their language, in one or two short sentences."
FILES = {
    "Arabic": make.INPUTS / "model_labelled/aeconvs/contexts.csv",
    "English": ROOT / "fixtures/demo/conversations.csv",
}


@pytest.mark.parametrize("language", FILES)
def test_two_prompts_of_a_real_model_are_compared(frameworks, settings, write, language):
    model, home = os.environ["ATTUNE_REAL_MODEL"], settings.ATTUNE_HOME
    (home / "endpoints.toml").write_text(f'[real]\nbase_url = "{os.environ["ATTUNE_REAL_URL"]}"')
    (home / "models.toml").write_text(f'[real]\nmetric = "perplexity"\nname = "{model}"')
    make.command("create_study", "s", "--framework", "aeconvs")
    make.command("import_contexts", FILES[language], "--study", "s")
    options = f"--study s --endpoint real --model {model} --temperature 0 --max-tokens 200".split()
    for name, prompt in (("plain", ()), ("brief", ("--prompt", write(BRIEF)))):
        make.command("assistant", name, *options, *prompt)
        with suppress(CommandError):  # The table counts its failures.
            make.command("generate", "--study", "s", "--assistant", name)
    began = time.monotonic()
    measure()
    print(measure("--metrics", "similarity,bertscore,perplexity").said)
    print(f"Measured in {time.monotonic() - began:.0f} s")
    for table in ("metrics", "metric_pairs"):
        print(make.command("report", table, "--study", "s").out)

    study, found = Study.objects.get(), measurements()
    texts = texts_in(study)
    keys, own = zip(*((c.key, texts[c.pk]) for c in study.conversations.all()), strict=True)
    replies, references = [t.plain_reply for t in own], [t.plain_reference for t in own]
    print(*replies[:2], sep="\n")
    embed = SentenceTransformer(KINDS["similarity"].default_model)
    expected = {
        "similarity": embed.similarity_pairwise(embed.encode(replies), embed.encode(references)),
        "bertscore": bert_score.score(replies, references, KINDS["bertscore"].default_model, 9)[2],
    }
    for metric, values in expected.items():
        assert [found[key, metric][0] for key in keys] == pytest.approx(values.tolist(), abs=1e-5)
