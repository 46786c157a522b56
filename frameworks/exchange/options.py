"""The options of an import."""

from dataclasses import dataclass, field

IGNORE = "ignore"


@dataclass
class Options:
    """What the user says about a file where a guess would be unsafe.

    Each field is a command's option.
    """

    sheet: str = ""
    encoding: str = ""
    columns: dict[str, str] = field(default_factory=dict)  # header: what it holds
    from_study: str = ""
    replace: bool = False

    rater: str = ""
    kind: str = ""
    pooled: bool = False
    dimension: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # answer: number, or `ignore`
    skip_unknown: bool = False

    speakers: dict[str, str] = field(default_factory=dict)  # name: role, `text` or `ignore`
    generate_ids: bool = False
    sample: int | None = None
    balance: str = ""
    seed: int = 0
