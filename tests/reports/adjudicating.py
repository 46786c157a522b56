"""A study whose panel differs on c3 and c5, and how to adjudicate through its page."""

import re

URL = "/admin/studies/made/"
ANSWERS = {
    "a": [1, 2, 3, 1, 5, 1, 2, 3, 4, 5, 2, 4],
    "b": [1, 2, 3, 5, 5, 3, 2, 3, 4, 5, 2, None],
    "model": [2, 2, 4, 4, 5, 3, 1, 5, 5, 5, 3, 4],
}


def address(study, key):
    return f"/admin/studies/{study.slug}/adjudication/{study.conversations.get(key=key).pk}/"


def filled(client, url, value, reason="It names the feeling", item=-6):
    """The page's form with one item chosen: by default, Lend an Ear's first question."""
    page = client.get(url).text
    hidden = dict(re.findall(r'name="(gold_set|version)" value="(\d+)"', page))
    return hidden | {re.findall(r'name="(gold-[\d-]+)"', page)[item]: value, "reason": reason}


def adjudicate(client, study, key, value, query="", **more):
    url = address(study, key) + query
    return client.post(url, filled(client, url, value, **more))
