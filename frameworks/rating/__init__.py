"""Everything that a rater or a participant does.

Start at `navigation.py`, which decides a rater's next step, and `rating_page.py`, on which they
rate. `next_conversation.py` gives out conversations, first from `training.py` (practice and the
qualification) and then from `assignment.py`. `saving.py` stores the answers, and `views.py` has the
pages around the rating page. The page's scripts are in `static/js/rating/`.
"""
