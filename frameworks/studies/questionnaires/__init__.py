"""Questionnaires, which raters answer at intake, and participants around their chats.

`format.py` checks a questionnaire's document, and `content.py` reads its items and scores.
`changes.py` stores a questionnaire, and `responses.py` asks for and stores the answers.
"""
