"""Assistants: making one, and asking it for a reply."""
