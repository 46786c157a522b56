"""Similarity from an endpoint's embeddings. This loads NumPy, so import it on use."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from frameworks.llm import endpoints
from frameworks.llm.client import ModelClient, Unanswered
from frameworks.llm.completions import Outcome
from frameworks.metrics.kinds import REFUSED, Score
from frameworks.metrics.listed_models import ListedModel
from frameworks.metrics.texts import Texts
from frameworks.models import Study
from frameworks.refusal import Refusal

# Some endpoints cut a long text and do not say so. A text was cut if dropping its `_LAST`
# characters leaves its embedding the same. A text of up to `_SURELY_FITS` bytes is not tested,
# because it fits even the smallest models in use, of 128 tokens.
_SURELY_FITS, _LAST = 250, 20
_SAME = 1 - 1e-6


class EndpointSimilarity(ModelClient):
    batch_size = 8
    route, text_entry = "embeddings", "input"

    def __init__(self, study: Study, model: ListedModel) -> None:
        super().__init__(study, endpoints.named(model.endpoint))
        self._name, self._has_answered = model.name, False
        self.signature = f"cosine|model:{model.name}|endpoint:{model.endpoint}"

    def score(self, batch: Sequence[Texts]) -> list[Score]:
        texts = [text for one in batch for text in (one.plain_reply, one.plain_reference)]
        shorter = {text: text[:-_LAST] for text in texts if len(text.encode()) > _SURELY_FITS}
        vectors, fault = self._embed(list(dict.fromkeys([*texts, *shorter.values()])))
        if fault and len(batch) > 1:
            return [score for one in batch for score in self.score([one])]
        if fault:
            # If a trivial text fails too, the fault is the endpoint's and not this text's.
            if not self._has_answered and self._embed(["Hello"])[1]:
                raise Refusal(f"{self.endpoint.name} gives no embeddings. {fault}")
            return [Score(None, REFUSED)]
        cut = {text for text, start in shorter.items() if vectors[text] @ vectors[start] > _SAME}
        return [
            Score(
                float(np.clip(vectors[reply] @ vectors[reference], -1, 1)),
                "A text was cut by the endpoint" if cut & {reply, reference} else "",
            )
            for reply, reference in zip(texts[::2], texts[1::2], strict=True)
        ]

    def _embed(self, texts: list[str]) -> tuple[dict[str, Any], str]:
        """Return each text's embedding as a unit vector, and an error message ("" on success)."""
        try:
            outcome, _ = self.send(
                texts, lambda _: {"model": self._name, "encoding_format": "float"}
            )
        except Unanswered as unanswered:
            reason = unanswered.outcome.reason if unanswered.outcome else ""
            raise Refusal(f"{self.endpoint.name} keeps failing. {reason}") from unanswered
        if outcome.failure:
            return {}, outcome.reason
        try:
            # Gemini leaves out an index of 0.
            rows = sorted(json.loads(outcome.text)["data"], key=lambda row: row.get("index", 0))
            vectors = np.array([row["embedding"] for row in rows], float)
            lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
            if vectors.ndim != 2 or not (np.isfinite(lengths) & (lengths > 0)).all():
                raise ValueError
            self._has_answered = True
            return dict(zip(texts, vectors / lengths, strict=True)), ""
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            message = f"The answer of {self.endpoint.name} is not an embedding for each text."
            raise Refusal(message) from error

    def _read(self, raw: str) -> Outcome:
        return Outcome(text=raw)
