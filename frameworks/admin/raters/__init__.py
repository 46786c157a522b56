"""A study's Raters tab: people, LLM judges, the crowd link, and those who take part in chats.

Start at `rater_list`, the tab's first page.
"""
