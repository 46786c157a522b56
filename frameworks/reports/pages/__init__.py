"""The report's pages. They import the statistics on use, so that starting never loads NumPy."""
