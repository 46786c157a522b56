"""The report's pages. Each imports NumPy only when it is asked for, so that starting is quick."""
