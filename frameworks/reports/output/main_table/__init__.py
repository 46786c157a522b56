"""The table `summary` as a paper prints it, on one page.

`layout.py` arranges its figures and `caption.py` words its caption and notes. `files.py` writes
those as text, LaTeX and XLSX, and `charts/main_table.py` draws them.
"""
