"""Frameworks as TOML files, in the format that docs/files.md describes."""

import tomli_w
from django.conf import settings

from frameworks.models import Framework
from frameworks.studies.documents import parsed_file
from frameworks.studies.frameworks.changes import save_framework
from frameworks.studies.frameworks.format import document_of, parse
from frameworks.wording import counted, listed

BUILT_IN = (
    "empatheticdialogues",
    "epitome",
    "perceived_empathy",
    "lend_an_ear",
    "sense7",
    "aeconvs",
)


def load_built_in() -> None:
    """Add the built-in frameworks that are missing. A lab's edits to the others stay."""
    present = set(Framework.objects.values_list("key", flat=True))
    for key in BUILT_IN:
        if key not in present:
            path = settings.ASSETS_DIR / "fixtures" / "frameworks" / f"{key}.toml"
            load_framework(path.name, path.read_bytes())


def load_framework(file_name: str, content: bytes) -> tuple[Framework, str]:
    """Create, update or copy a framework. Returns it, and a sentence on what was done."""
    fields, dimensions = parsed_file(file_name, content, parse)
    framework, why_a_copy = save_framework(fields, dimensions, reuse_copy=True)
    said = f"Loaded {framework.key}, with {counted(len(dimensions), 'dimension')}."
    if reached := listed(one.slug for one in framework.studies.all() if one.is_open):
        said += f" Its wording reaches the raters of {reached}."
    return framework, f"{said} This is a copy: {why_a_copy}" if why_a_copy else said


def framework_file(framework: Framework) -> str:
    """The framework as a file that `load_framework` reads back."""
    return tomli_w.dumps(document_of(framework), multiline_strings=True)
