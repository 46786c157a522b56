"""Imports and exports.

Every import reads a file, recognises its columns, checks it and stores it.
"""
