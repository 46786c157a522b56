"""Computes the report's tables and charts from a study's ratings, and shows them on pages."""
