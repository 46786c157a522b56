"""The study link by which crowd workers join, return and get their completion code."""
