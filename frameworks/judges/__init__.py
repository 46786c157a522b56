"""Language models as raters.

`creation.py` makes a judge, with a prompt from `prompts.py` and `examples.py`. `runs.py` plans and
does its runs, in which `asking.py` asks each question. `judge_page.py` assesses the judge for its
page, and `set_aside.py` keeps some gold back for a final test.
"""
