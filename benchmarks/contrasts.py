"""`contrasts` beside `gold`, as whole commands, with 100,000 conversations in 16 groups."""

from pathlib import Path

import numpy as np

from benchmarks.measuring import seconds, show_ratio, sized
from benchmarks.studies import KEYS, Home

_SIZE, _GROUPS, _SAMPLE = sized((100_000, 16, 1600), tiny=(160, 4, 80))


def _study(folder: Path, is_paired: bool) -> Home:
    """A judge rates everything, and three experts a sample. No column names the contexts."""
    folder.mkdir()
    home, generator = Home(folder), np.random.default_rng(0)
    post, reply = "I have not slept well since the move. " * 5, "That sounds tiring. " * 10
    lines = (
        f"c{n},s{n % _GROUPS},{post}{n // _GROUPS if is_paired else n},{reply}\n"
        for n in range(_SIZE)
    )
    (texts := folder / "conversations.csv").write_text("id,system,post,reply\n" + "".join(lines))
    home.attune("create_study", "big", "--framework", "lend_an_ear")
    home.attune("import_conversations", texts, "--study", "big")
    drawn = home.attune("sample", "--study=big", "--name=main", f"--size={_SAMPLE}", "--by=system")

    sample = [int(key[1:]) for key in drawn.output.split()]
    truth = generator.normal(3, 1, (_SIZE, len(KEYS)))
    raters = {"judge,llm": list(range(_SIZE))} | {f"r{n},expert": sample for n in range(3)}
    with home.file.open("w") as file:
        file.write(f"id,rater,kind,{','.join(KEYS)}\n")
        for rater, own in raters.items():
            values = generator.normal(truth[own], 0.8).round().clip(1, 5).astype(int).astype(str)
            rows = zip(own, map(",".join, values), strict=True)
            file.writelines(f"c{n},{rater},{row}\n" for n, row in rows)
    home.attune("import_ratings", home.file, "--study", "big")
    home.attune("set_gold", "--study", "big", "--raters", "r0,r1,r2")
    return home


def _seconds(home: Home, table: str) -> float:
    return seconds(lambda: home.attune("report", table, "--format", "csv"), sized(5, tiny=1))


def run(scratch: Path) -> None:
    for design in ("unpaired", "paired"):
        home = _study(scratch / f"contrasts-{design}", design == "paired")
        times = _seconds(home, "contrasts"), _seconds(home, "gold")
        show_ratio(f"contrasts / gold, {design}", *times, most=2)
