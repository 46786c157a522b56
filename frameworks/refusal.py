"""The exception for anything that a user can put right."""


class Refusal(Exception):
    """Something that Attune will not do. The message is plain, and is shown to the user."""
