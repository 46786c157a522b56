"""Everything that a rater does: getting the next conversation, and saving answers."""
