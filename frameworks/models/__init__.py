from frameworks.models.conversation import Conversation, Role, Turn, match_key
from frameworks.models.framework import Dimension, Framework
from frameworks.models.gold import GOLD, GoldSet
from frameworks.models.imports import ImportRun
from frameworks.models.invitation import Invitation
from frameworks.models.job import Job, JobFile
from frameworks.models.milestone import Milestone
from frameworks.models.rater import Kind, Rater
from frameworks.models.rating import WHOLE, Quote, Rating, RatingChange
from frameworks.models.study import Revision, Study
from frameworks.models.submission import Origin, Status, Submission

__all__ = [
    "GOLD",
    "WHOLE",
    "Conversation",
    "Dimension",
    "Framework",
    "GoldSet",
    "ImportRun",
    "Invitation",
    "Job",
    "JobFile",
    "Kind",
    "Milestone",
    "Origin",
    "Quote",
    "Rater",
    "Rating",
    "RatingChange",
    "Revision",
    "Role",
    "Status",
    "Study",
    "Submission",
    "Turn",
    "match_key",
]
