"""The models that metrics can use: those of ATTUNE_HOME/models.toml, and Attune's defaults."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.conf import settings

from frameworks.llm.endpoints import tables_in
from frameworks.metrics.kinds import CHOICES, KINDS
from frameworks.refusal import Refusal
from frameworks.wording import listed, quoted

INSTALL = 'pip install ".[models]"'

_TYPES = {"metric": str, "name": str, "folder": str, "endpoint": str, "layer": int}
_DEFAULTS = {name: KINDS[name].default_model for name in CHOICES if KINDS[name].default_model}


@dataclass(frozen=True)
class ListedModel:
    label: str
    metric: str
    name: str = ""  # on the Hugging Face Hub, or at the endpoint
    folder: str = ""
    endpoint: str = ""
    layer: int | None = None  # the model's layer whose vectors `bertscore` compares

    @property
    def is_usable(self) -> bool:
        return bool(self.endpoint) or has_extra()

    @property
    def source(self) -> str:
        """The name or folder to load the model from. A relative folder is in ATTUNE_HOME."""
        if not self.folder:
            return self.name
        if not (folder := settings.ATTUNE_HOME / Path(self.folder).expanduser()).is_dir():
            raise Refusal(f"In {path()}, the folder of {quoted(self.label)} does not exist.")
        return str(folder)


def has_extra() -> bool:
    return all(map(find_spec, ["sentence_transformers", "bert_score"]))


def path() -> Path:
    return settings.ATTUNE_HOME / "models.toml"


def listed_models() -> list[ListedModel]:
    """List the models of models.toml, and then Attune's defaults."""
    own = [_model(label, table) for label, table in tables_in(path()).items()]
    defaults = [ListedModel(n.rpartition("/")[2], metric, n) for metric, n in _DEFAULTS.items()]
    return own + [one for one in defaults if one.label not in {model.label for model in own}]


def chosen(metrics: Sequence[str], labels: Sequence[str]) -> list[ListedModel]:
    """Choose the models with which to compute `metrics`.

    The models named in `labels` are used. Any other metric that needs a model gets the first one
    listed for it.
    """
    known = (
        {one.label: one for one in listed_models()} if labels or _DEFAULTS.keys() & metrics else {}
    )
    for label in labels:
        if label not in known:
            raise Refusal(
                f"There is no model {quoted(label)}. There are {listed(known)}. "
                f"You can list more in {path()}."
            )
        if known[label].metric not in metrics:
            raise Refusal(
                f"The model {label} is for {known[label].metric}, which was not asked for."
            )
    found = [known[label] for label in dict.fromkeys(labels)]
    for one in known.values():
        if one.metric in metrics and all(model.metric != one.metric for model in found):
            found.append(one)
    if lacking := dict.fromkeys(one.metric for one in found if not one.is_usable):
        raise Refusal(
            f"For {listed(lacking)}, Attune needs its extra for local models. In Attune's folder "
            f"and environment, run: {INSTALL}"
        )
    return found


def _model(label: str, table: Any) -> ListedModel:
    def refusal(fault: str) -> Refusal:
        return Refusal(f"In {path()}, {quoted(label)} {fault}.")

    if not (isinstance(table, dict) and re.fullmatch(r"[\w.-]{1,100}", label)):
        raise refusal("must be a table, whose name has only letters, digits, ., - and _")
    for entry, value in table.items():
        if type(value) is not _TYPES.get(entry):
            raise refusal(f"cannot take that as {quoted(entry)}. It takes {listed(_TYPES)}")
    if table.get("metric") not in _DEFAULTS:
        raise refusal(f"needs a metric. Those that use a model are {listed(_DEFAULTS)}")
    model = ListedModel(label, **table)
    if bool(model.name) == bool(model.folder) or (model.endpoint and model.folder):
        raise refusal("needs either a name, or a folder, or an endpoint and a name")
    if model.endpoint and model.metric != "similarity":
        raise refusal("cannot have an endpoint, since only similarity can use one")
    if model.layer is not None and model.metric != "bertscore":
        raise refusal("cannot have a layer, since only bertscore uses one")
    if model.name and not (model.endpoint or re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", model.name)):
        raise refusal("needs a name like publisher/model. A path goes in folder")
    return model
