"""The progress bar of a command. It shows only on a terminal, and only after a second."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from frameworks import progress


@contextmanager
def progress_bar() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from tqdm import tqdm

    with tqdm(
        total=1, delay=1, leave=False, miniters=0, bar_format="{l_bar}{bar}| {elapsed}"
    ) as bar:

        def show(stage: str, share: float) -> None:
            bar.set_description(stage, refresh=False)
            bar.update(share - bar.n)
            if share == 1:
                bar.clear()

        with progress.reported_to(show):
            yield
