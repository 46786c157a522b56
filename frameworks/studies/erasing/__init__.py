"""Erasing conversations, whether a manager chose them or a participant withdrew them."""
