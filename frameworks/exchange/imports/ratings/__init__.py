"""Importing ratings."""
