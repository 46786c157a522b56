"""Studies in which participants chat with an assistant, and rate their own chats.

`views.py` has the pages, and `chatting.py` the rules for what a participant can do. A worker gets
the assistant's replies in `writing.py`, and a page follows a reply through `events.py`.
"""
