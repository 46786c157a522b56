"""Asking language models, for judges, generated replies, chats and embeddings.

`endpoints.py` reads where the models are. `client.py` sends one request, and `completions.py`,
`errors.py` and `cut_prompts.py` interpret the response. `runs.py` drives a run of many requests.
`assistants.py` makes the assistants that chat or write replies, and `assistant_client.py` asks one.

The clients load `httpx2`, which is slow to import, so other packages import them on use.
"""
