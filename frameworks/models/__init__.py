"""The database's tables. Import a model from here.

`rating_writes` is the only code that writes ratings, and `database` has the plain SQL and locks.
"""

from frameworks.models.account import ApiToken, Attempt, Invitation, StudyRole, TeamRole
from frameworks.models.activity import Activity
from frameworks.models.assistant import Assistant
from frameworks.models.chat import Allocation, Chat, ChatReply, ChatSettings, Message
from frameworks.models.codebook import Codebook, Example
from frameworks.models.conversation import Conversation, Role, Turn, match_key
from frameworks.models.crowd import CrowdLink, Participant
from frameworks.models.database import sqlite  # noqa: F401
from frameworks.models.framework import Dimension, Framework
from frameworks.models.generation import Context, GeneratedReply, GenerationRun
from frameworks.models.gold import GOLD, Adjudication, GoldSet, Note
from frameworks.models.imports import ImportRun
from frameworks.models.job import BaseJob, Job, JobFile, ModelRun
from frameworks.models.judge import Judge, JudgeReply, JudgeRun
from frameworks.models.measurement import Measurement, MeasuringRun, Metric
from frameworks.models.questionnaire import Questionnaire, Response, When
from frameworks.models.rater import Consent, Kind, Pool, Qualification, QualificationResult, Rater
from frameworks.models.rating import WHOLE, Quote, Rating, RatingChange, WithdrawnChange
from frameworks.models.removal import Removal
from frameworks.models.sample import Drawn, Sample
from frameworks.models.site import Milestone, SharedKey, ShortLived
from frameworks.models.study import Revision, Study
from frameworks.models.submission import Origin, Phase, Status, Submission

__all__ = [
    "GOLD",
    "WHOLE",
    "Activity",
    "Adjudication",
    "Allocation",
    "ApiToken",
    "Assistant",
    "Attempt",
    "BaseJob",
    "Chat",
    "ChatReply",
    "ChatSettings",
    "Codebook",
    "Consent",
    "Context",
    "Conversation",
    "CrowdLink",
    "Dimension",
    "Drawn",
    "Example",
    "Framework",
    "GeneratedReply",
    "GenerationRun",
    "GoldSet",
    "ImportRun",
    "Invitation",
    "Job",
    "JobFile",
    "Judge",
    "JudgeReply",
    "JudgeRun",
    "Kind",
    "Measurement",
    "MeasuringRun",
    "Message",
    "Metric",
    "Milestone",
    "ModelRun",
    "Note",
    "Origin",
    "Participant",
    "Phase",
    "Pool",
    "Qualification",
    "QualificationResult",
    "Questionnaire",
    "Quote",
    "Rater",
    "Rating",
    "RatingChange",
    "Removal",
    "Response",
    "Revision",
    "Role",
    "Sample",
    "SharedKey",
    "ShortLived",
    "Status",
    "Study",
    "StudyRole",
    "Submission",
    "TeamRole",
    "Turn",
    "When",
    "WithdrawnChange",
    "match_key",
]
