"""Generating replies: each assistant answers each context, and each reply is a conversation.

Start with `runs.py`, which asks an assistant. `replies.py` stores and discards a system's replies,
and `holding_back.py` makes contexts from a study's own conversations.
"""
