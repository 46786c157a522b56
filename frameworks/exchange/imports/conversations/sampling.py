"""Drawing a random sample of a file's conversations, which the same seed repeats."""

import hashlib
from collections import Counter

from frameworks.exchange.imports.conversations.parsing import Incoming
from frameworks.exchange.options import Options
from frameworks.exchange.problems import BadFile, Problem
from frameworks.exchange.reading.table import plain
from frameworks.models import match_key
from frameworks.wording import counted, listed, quoted


def sample(found: list[Incoming], options: Options) -> tuple[list[Incoming], str]:
    """Return the sample in the file's order, and a sentence that describes it.

    The draw hashes the seed with each id, so it depends on neither row order nor Python's version.
    Where systems are compared it draws contexts, each with all its replies.
    """
    units = {one.context or one.key: one for one in found}
    noun = "context" if any(one.context for one in found) else "conversation"
    if options.sample is None or not 0 < options.sample <= len(units):
        raise BadFile(Problem(f"--sample must be from 1 to the {len(units):,} in the file."))
    fields = {plain(name): name for one in found for name in one.metadata}
    field = fields.get(plain(options.balance), "") if options.balance else ""
    if options.balance and not field:
        known = listed(fields.values()) or "none"
        raise BadFile(
            Problem(f"--balance names {quoted(options.balance)}; the metadata has {known}.")
        )

    def random_rank(key: str) -> bytes:
        return hashlib.sha256(f"{options.seed}:{match_key(key)}".encode()).digest()

    # Each round draws one from every group. A group that runs out leaves its places to the rest.
    drawn: Counter[str] = Counter()
    rounds = {}
    for key in sorted(units, key=random_rank):
        group = units[key].metadata.get(field, "")
        drawn[group] += 1
        rounds[key] = drawn[group]
    chosen = set(sorted(rounds, key=rounds.__getitem__)[: options.sample])
    taken = [one for one in found if (one.context or one.key) in chosen]

    note = f"A sample of {len(chosen):,} from {counted(len(units), noun)}, seed {options.seed}"
    sizes = Counter(one.metadata.get(field, "(empty)") for one in taken)
    balance = listed(f"{group} {size}" for group, size in sorted(sizes.items()))
    return taken, f"{note}, balanced by {field}: {balance}." if field else f"{note}."
