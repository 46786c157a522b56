"""Scoring with a model on this computer. This loads PyTorch, so import it on use.

No model's own code is run, and weights are read only from safetensors files, which hold no code.
"""

import hashlib
import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import groupby
from pathlib import Path
from typing import Any

import joblib
import torch
import transformers
from bert_score.utils import model2layers
from jinja2 import TemplateError
from sentence_transformers import SentenceTransformer

from frameworks.metrics.kinds import PERPLEXITY, Score, Scorer
from frameworks.metrics.listed_models import ListedModel
from frameworks.metrics.texts import Texts
from frameworks.normalising import normalised
from frameworks.refusal import Refusal
from frameworks.studies.replies import as_messages

_MOST_TOKENS = 4096  # Longer texts take too much memory, even if a model allows them.
_WEIGHTS: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
_WEIGHTS_HASHED = 4096  # how many weights of each tensor go into the digest of a model
# The layer that BERTScore's authors chose for each model. The names are matched without their
# publisher, which the Hugging Face Hub has since added to many of them.
_LAYERS = {name.rpartition("/")[2].lower(): layer for name, layer in model2layers.items()}
_REPLY = "ATTUNE_REPLY"  # a placeholder for the reply, to find where a chat template puts it


def load(model: ListedModel) -> Scorer:
    # Use every core. Attune's settings limit numeric libraries to one thread, which suits reports
    # but is slow for a model.
    torch.set_num_threads(joblib.cpu_count(only_physical_cores=True))
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    scorers: dict[str, Callable[[ListedModel], Scorer]] = {
        "similarity": Similarity,
        "bertscore": BertScore,
        PERPLEXITY: Perplexity,
    }
    try:
        return scorers[model.metric](model)
    except (OSError, ValueError, ImportError, RuntimeError, KeyError) as error:
        if "trust_remote_code" in str(error):
            raise Refusal(
                f"The model {model.label} needs its own code, which Attune never runs."
            ) from error
        said = " ".join(str(error).split())[:400]
        raise Refusal(f"The model {model.label} cannot be loaded: {said}") from error


class Similarity:
    """The cosine of the reply's and the reference's embeddings."""

    batch_size = 32

    def __init__(self, model: ListedModel) -> None:
        self._model = SentenceTransformer(
            model.source, device="cpu", trust_remote_code=False, model_kwargs=dict(_WEIGHTS)
        )
        self._most = self._model.max_seq_length = min(self._model.max_seq_length, _MOST_TOKENS)
        self.signature = f"cosine|{_identity(model, self._model)}|tokens:{self._most}"

    def score(self, batch: Sequence[Texts]) -> list[Score]:
        both = [text for one in batch for text in (one.plain_reply, one.plain_reference)]
        vectors = self._model.encode(both, normalize_embeddings=True, show_progress_bar=False)
        cosines = (vectors[::2] * vectors[1::2]).sum(axis=1).clip(-1, 1).tolist()
        return [
            Score(cosine, _cut_note(self._model.tokenizer, one, self._most))
            for one, cosine in zip(batch, cosines, strict=True)
        ]


class BertScore:
    """The F1 of Zhang et al. (2020), without idf weights or rescaling."""

    batch_size = 8

    def __init__(self, model: ListedModel) -> None:
        self._tokenizer, self._model, self._most = _pretrained(transformers.AutoModel, model)
        if self._model.config.is_encoder_decoder:
            raise ValueError("it has a decoder, and bertscore needs an encoder such as BERT.")
        layers = self._model.config.num_hidden_layers
        # For a model that BERTScore's authors do not list, use the layer three quarters of the way
        # up. Most of the layers that they chose are about there.
        usual = _LAYERS.get(Path(model.source).name.lower(), math.ceil(layers * 3 / 4))
        self._layer = usual if model.layer is None else model.layer
        # These tokenizers join a word to the space before it, so bert-score adds a leading space.
        spaced = transformers.RobertaTokenizer, transformers.GPT2Tokenizer
        self._start = " " if isinstance(self._tokenizer, spaced) else ""
        if not 0 < self._layer <= layers:
            raise ValueError(f"its layer must be from 1 to {layers}.")
        self.signature = (
            f"f1|{_identity(model, self._model)}|layer:{self._layer}|idf:no|rescaled:no"
            f"{'|prefix:space' if self._start else ''}|tokens:{self._most}"
        )

    def score(self, batch: Sequence[Texts]) -> list[Score]:
        return [self._score(one) for one in batch]

    @torch.inference_mode()
    def _score(self, texts: Texts) -> Score:
        reply, is_in_reply = self._vectors(texts.plain_reply)
        reference, is_in_reference = self._vectors(texts.plain_reference)
        if not (is_in_reply.any() and is_in_reference.any()):
            return Score(None, "The model finds no token in the reply or the reference")
        cosines = reply @ reference.T
        precision = cosines.amax(dim=1)[is_in_reply].mean().item()
        recall = cosines.amax(dim=0)[is_in_reference].mean().item()
        note = _cut_note(self._tokenizer, texts, self._most)
        return Score(min(2 * precision * recall / (precision + recall), 1.0), note)

    def _vectors(self, text: str) -> tuple[Any, Any]:
        """Return a unit vector for each token, and a mask that leaves out the special tokens."""
        given = self._tokenizer(
            self._start + text,
            truncation=True,
            max_length=self._most,
            return_special_tokens_mask=True,
            return_tensors="pt",
        )
        is_own = given.pop("special_tokens_mask")[0] == 0
        vectors = self._model(**given, output_hidden_states=True).hidden_states[self._layer][0]
        return torch.nn.functional.normalize(vectors), is_own


class Perplexity:
    """The perplexity of a reply given its context, which a chat model reads in its template."""

    batch_size = 4

    def __init__(self, model: ListedModel) -> None:
        causal = transformers.AutoModelForCausalLM
        self._tokenizer, self._model, self._most = _pretrained(causal, model)
        if any("Masked" in name for name in self._model.config.architectures or ()):
            raise ValueError("it is a masked language model, and perplexity needs a causal one.")
        prompt = "template" if self._tokenizer.chat_template else "lines"
        self.signature = (
            f"level:corpus|{_identity(model, self._model)}|prompt:{prompt}|tokens:{self._most}"
        )
        # The same reference is scored for each system's reply to a context.
        self._cached_perplexity = lru_cache(maxsize=20_000)(self._perplexity)

    def score(self, batch: Sequence[Texts]) -> list[Score]:
        return [self._score(one) for one in batch]

    def _score(self, texts: Texts) -> Score:
        if not self._tokenizer.chat_template:
            runs = groupby(texts.context, lambda turn: turn["role"])
            lines = (normalised(" ".join(turn["text"] for turn in own)) for _, own in runs)
            return self._cached_perplexity(
                "".join(f"{line}\n" for line in lines), texts.plain_reply
            )
        messages = [m | {"content": normalised(m["content"])} for m in as_messages(texts.context)]
        # To get the prompt, render a placeholder reply and keep the text before it. The template's
        # usual generation prompt is avoided, since after it a model such as Qwen3 expects thinking.
        messages.append({"role": "assistant", "content": _REPLY})
        try:
            whole = self._tokenizer.apply_chat_template(
                messages, tokenize=False, enable_thinking=False
            )
        except TemplateError:
            whole = ""
        if not (prompt := whole.rpartition(_REPLY)[0]):
            return Score(None, "The model's chat template refuses this context")
        return self._cached_perplexity(prompt.rstrip(" "), texts.plain_reply)

    @torch.inference_mode()
    def _perplexity(self, prompt: str, reply: str) -> Score:
        """Score a reply. To fit the model, cut the prompt's start, and then the reply's end."""
        is_plain = not self._tokenizer.chat_template
        whole_prompt = self._tokenizer(prompt, add_special_tokens=is_plain).input_ids
        whole_reply = self._tokenizer(reply, add_special_tokens=False).input_ids
        own = whole_reply[: self._most - 1]
        before = whole_prompt[len(own) - self._most :]
        if not (own and before):
            return Score(None, "The model finds no token in the context or the reply")
        tokens = torch.tensor([before + own])
        logits = self._model(tokens, logits_to_keep=len(own) + 1).logits[0, -len(own) - 1 : -1]
        loss = torch.nn.functional.cross_entropy(logits, torch.tensor(own), reduction="sum").item()
        is_cut = len(whole_prompt) + len(whole_reply) > self._most
        return Score(
            math.exp(loss / len(own)), _cut(self._most) if is_cut else "", [loss, len(own)]
        )


def _pretrained(kind: Any, model: ListedModel) -> tuple[Any, Any, int]:
    """Return the tokenizer, the model and the most tokens that the model can read."""
    loaded = kind.from_pretrained(model.source, trust_remote_code=False, **_WEIGHTS).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(model.source, trust_remote_code=False)
    positions = getattr(loaded.config, "max_position_embeddings", _MOST_TOKENS)
    return tokenizer, loaded, min(tokenizer.model_max_length, positions, _MOST_TOKENS)


def _identity(model: ListedModel, loaded: Any) -> str:
    """Return the model's name and a hash of its weights, which shows if the model was replaced."""
    digest = hashlib.blake2b(digest_size=4)
    for name, tensor in sorted(loaded.state_dict().items()):
        if "pooler" not in name:  # The pooler is unused, and random if the file lacks it.
            step = max(tensor.numel() // _WEIGHTS_HASHED, 1)
            digest.update(tensor.flatten()[::step].numpy().tobytes())
    return f"model:{model.name or model.label}|weights:{digest.hexdigest()}"


def _cut_note(tokenizer: Any, texts: Texts, most: int) -> str:
    tokens = tokenizer([texts.plain_reply, texts.plain_reference]).input_ids
    return _cut(most) if max(map(len, tokens)) > most else ""


def _cut(most: int) -> str:
    return f"A text was cut to the model's {most:,} tokens"
