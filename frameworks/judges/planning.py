from frameworks.judges.runs import plan  # noqa: F401
