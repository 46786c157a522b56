"""Questionnaires: their format, their answers and scores, and the fields that those give."""
