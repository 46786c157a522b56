from frameworks.generation.runs import plan, require_without_chats  # noqa: F401
