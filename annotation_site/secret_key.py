"""The site's secret key: made on first use, and readable by its owner alone."""

import os
import secrets
import tempfile
from functools import cache
from pathlib import Path


@cache
def read_or_create(home: Path) -> str:
    path = home / "secret_key"
    if not path.exists():
        # mkstemp gives mode 0600, and the rename means that nobody reads half a key.
        descriptor, name = tempfile.mkstemp(dir=home)
        with os.fdopen(descriptor, "w") as file:
            file.write(secrets.token_urlsafe(50))
        Path(name).replace(path)
    return path.read_text().strip()
