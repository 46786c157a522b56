"""The libraries that Attune asks for are those that it uses, in the versions that are tested."""

import re
import tomllib
from collections import defaultdict
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.version import Version

ROOT = Path(__file__).parent.parent
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]


def locked_versions():
    """A library is locked twice if its newest version needs a newer Python."""
    versions = defaultdict(list)
    for pin in map(Requirement, (ROOT / "constraints.txt").read_text("utf-8").splitlines()):
        versions[pin.name] += [Version(clause.version) for clause in pin.specifier]
    return versions


def test_each_lower_bound_is_the_oldest_locked_version():
    locked = locked_versions()
    bounds = {
        needed.name: [Version(one.version) for one in needed.specifier if one.operator == ">="]
        for needed in map(Requirement, PROJECT["dependencies"])
    }
    assert bounds == {name: sorted(locked[name])[:1] for name in bounds}


def test_each_library_is_locked_within_its_bounds():
    locked = locked_versions()
    for needed in map(
        Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]
    ):
        assert locked[needed.name], f"{needed.name} is not locked. Run `make lock`."
        assert all(version in needed.specifier for version in locked[needed.name]), needed


@pytest.mark.parametrize("library", ["import_export", "pandas", "sklearn"])
def test_the_product_uses_each_library_that_the_project_has_fixed(library):
    source = "".join(file.read_text("utf-8") for file in (ROOT / "frameworks").rglob("*.py"))
    assert re.search(rf"^ *(from|import) {library}\b", source, re.MULTILINE)
