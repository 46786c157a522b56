"""Questionnaires, which raters answer on joining, and participants before and after chats.

`format.py` checks a questionnaire's document, and `content.py` reads its items and scores.
`changes.py` stores a questionnaire, and `responses.py` asks for and stores the answers.
"""
