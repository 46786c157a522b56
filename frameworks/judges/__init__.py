"""Language models as raters.

`creation.py` makes a judge, with a prompt from `prompts.py` and `examples.py`. `runs.py` plans and
does its runs: `requests.py` says what is left to ask, `asking.py` sends it, and `replies.py` reads
and stores the answers. `judge_page.py` assesses the judge for its page, and `set_aside.py` keeps
some gold back for a final test.
"""
