"""The kinds of metric that Attune computes, and the interface of a metric's scorer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from frameworks.metrics.texts import CHINESE, SPACED, Texts

PERPLEXITY, OF_REFERENCE = "perplexity", "reference_perplexity"
REFUSED = "The endpoint refused a text, which may be too long for its model"
_REPLY, _BOTH = ("reply",), ("reply", "reference")
_SPLIT = (SPACED, CHINESE)  # Chinese is compared by its characters, as is usual.


@dataclass(frozen=True)
class MetricKind:
    description: str
    reads: tuple[str, ...]  # the attributes of `Texts` that the metric reads
    default_model: str = ""  # a name on the Hugging Face Hub; empty if the metric needs no model
    decimals: int = 3
    # The scripts that the metric can split into words. Empty if the metric does not use words.
    scripts: tuple[str, ...] = ()

    def script(self, texts: Texts) -> str:
        """Return the writing system that decides how the metric splits these texts into words.

        A comparison uses the reference's script, so that a reply in the wrong language gets a low
        score instead of none.
        """
        return texts.scripts.get(self.reads[-1], SPACED) if self.scripts else SPACED

    @property
    def inputs(self) -> tuple[tuple[str, ...], bool]:
        """All that decides the digest of given texts. Kinds with equal inputs share digests."""
        return self.reads, bool(self.scripts)

    def digest(self, texts: Texts) -> str:
        return texts.digest(self.reads, self.script(texts))

    def why_unmeasured(self, texts: Texts) -> str:
        if "reply" in self.reads and not texts.plain_reply:
            return "The reply is empty"
        if "reference" in self.reads and not texts.plain_reference:
            return "The context has no reference"
        if self.reads == _BOTH and texts.is_reference:
            return "The reply is itself a reference"
        if "context" in self.reads and not texts.context:
            return "The reply has no context"
        if self.scripts and self.script(texts) not in self.scripts:
            return "Words cannot be told apart in a language that is written without spaces"
        return ""


_CAUSAL = "Qwen/Qwen2.5-0.5B"
KINDS = {
    "bleu": MetricKind(
        "Words and phrases shared with the reference", _BOTH, decimals=2, scripts=_SPLIT
    ),
    "chrf": MetricKind("Runs of characters shared with the reference", _BOTH, decimals=2),
    "rouge_l": MetricKind(
        "The longest sequence of words shared with the reference", _BOTH, scripts=_SPLIT
    ),
    "distinct_1": MetricKind(
        "The share of a system’s words that are distinct", _REPLY, scripts=_SPLIT
    ),
    "distinct_2": MetricKind("The same, for pairs of words", _REPLY, scripts=_SPLIT),
    "words": MetricKind("The length of a reply", _REPLY, decimals=2, scripts=(SPACED,)),
    "similarity": MetricKind(
        "How close the reply’s meaning is to the reference’s",
        _BOTH,
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    ),
    "bertscore": MetricKind(
        "The same, token by token", _BOTH, "google-bert/bert-base-multilingual-cased"
    ),
    PERPLEXITY: MetricKind(
        "How surprising a model finds the reply, and the reference",
        ("context", "reply"),
        _CAUSAL,
        decimals=2,
    ),
    OF_REFERENCE: MetricKind("", ("context", "reference"), _CAUSAL, decimals=2),
}
# The metrics that a user can choose. The reference's perplexity comes with `perplexity`.
CHOICES = [name for name in KINDS if name != OF_REFERENCE]
LEXICAL = [name for name, kind in KINDS.items() if not kind.default_model]


class Score(NamedTuple):
    value: float | None
    note: str = ""
    # The counts or words from which a system's figure is pooled. Empty if that figure is a mean.
    terms: Sequence[Any] = ()


class Scorer(Protocol):
    signature: str
    batch_size: int

    def score(self, batch: Sequence[Texts]) -> list[Score]: ...


def digest_for(kind: str, texts: Texts | None) -> str:
    """Return the digest that a current measurement of these texts has, or "" without texts.

    An imported metric has an empty `kind`, and is taken to describe the reply alone.
    """
    if not texts:
        return ""
    return KINDS[kind].digest(texts) if kind else texts.digest(("reply",))
