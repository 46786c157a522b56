"""The package's data files and their columns. Writing, loading and the README all follow this.

A package must open in every later release. So never rename or remove a file or a column. A new one
needs a higher `FORMAT`, and a new column's field needs a default, which older packages then get.
"""

from collections import namedtuple
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from types import GenericAlias
from typing import Annotated, Any, Literal, NamedTuple, NotRequired

from django.db.models import Field, Q
from pydantic import Field as Limits
from pydantic import PositiveInt
from typing_extensions import TypedDict

from frameworks import models as m
from frameworks.models.codebook import DIMENSION_WORDING, FRAMEWORK_WORDING

FORMAT = 2
MANIFEST = "package.json"


class Holds(Enum):
    """What a column holds, where pseudonyms or leaving out texts must change it."""

    RATER = auto()  # a rater's name
    LABEL = auto()  # a short name that may contain raters' names, such as a gold set's
    ID = auto()  # one or more ids of conversations, which may be made from their text
    COMMENT = auto()  # what a person or a model wrote about a conversation or a rater
    WORDING = auto()  # the team's own words, such as the consent text
    INSTRUCTIONS = auto()  # guidelines or a prompt, which may quote a conversation
    MODEL = auto()  # the name of a model or metric, which may contain a path on the server


class Column(NamedTuple):
    name: str
    meaning: str
    # The ORM lookup that gives its value, if that is not `name`. Columns whose lookups begin with
    # the same foreign key together identify the row that the key points to.
    source: str = ""
    holds: Holds | None = None
    shape: Any = None  # a type that pydantic checks the value against
    is_of_pairs: bool = False  # whether only the package of a study that rates pairs has it

    @property
    def lookup(self) -> str:
        return self.source or self.name


@dataclass(eq=False)
class Part:
    """One data file, which has a row for each of a model's rows."""

    name: str
    model: Any
    to_study: str  # the ORM lookup from a row to its study
    about: str
    own_columns: list[Column]
    only: Q | None = None

    @property
    def title(self) -> str:
        return self.name.replace("_", " ").capitalize()

    @property
    def path(self) -> str:
        return f"data/{self.name}.csv"

    @cached_property
    def columns(self) -> list[Column]:
        slug = "slug" if self.model is m.Study else f"{self.to_study}__slug"
        return [Column("study", "The short name of the study, or round", slug), *self.own_columns]

    def written(self, has_pairs: bool) -> list[Column]:
        return [column for column in self.columns if has_pairs or not column.is_of_pairs]

    @cached_property
    def Row(self) -> Any:
        return namedtuple("Row", [column.name for column in self.columns])

    def fields_behind(self, column: Column) -> "list[Field[Any, Any]]":
        """List the model fields that a column's lookup passes through, ending with its own."""
        model, found = self.model, []
        for name in column.lookup.split("__"):
            found.append(model._meta.get_field(name))
            model = found[-1].related_model
        return found


class _Turn(TypedDict):
    role: Literal["seeker", "supporter"]
    text: str


class _Example(TypedDict):
    conversation: str
    turns: list[_Turn]
    versus_turns: NotRequired[list[_Turn]]
    dimension: str
    turn: int
    value: int | str
    reason: str


class _Draw(TypedDict):
    at: str
    size: PositiveInt
    population: PositiveInt
    last: int


def _texts(names: tuple[str, ...]) -> Any:
    """Return the type of a table that has only these keys."""
    return GenericAlias(dict, (Literal[names], Any))


def _rater(through: str = "rater", meaning: str = "The rater's name") -> Column:
    return Column("rater", meaning, f"{through}__name", Holds.RATER)


def _conversation(through: str = "conversation") -> Column:
    return Column("conversation_id", "The conversation's id", f"{through}__key", Holds.ID)


def _question(through: str = "") -> list[Column]:
    return [
        Column("dimension", "The question's key in the framework", f"{through}dimension__key"),
        Column("turn", "The turn's number, or 0 for the whole conversation", f"{through}turn"),
    ]


def _chat(through: str) -> list[Column]:
    chat = Column("chat_id", "The chat's id", f"{through}__key", Holds.ID)
    return [_rater(f"{through}__rater", "The participant's name"), chat]


def _of_pairs(name: str, meaning: str, source: str = "", holds: Holds | None = None) -> Column:
    return Column(name, meaning, source, holds, is_of_pairs=True)


_SHARE, _PERCENT = Annotated[float, Limits(ge=0, le=1)], Annotated[int, Limits(le=100)]
_CODE = Column("code", "A random code, by which a site recognises what it has erased", "uid")
_TIME = Column("created_at", "When it was made")
_TURNS = Column("turns", "Each turn's role and text, in order", shape=list[_Turn])
_FIELDS = Column(
    "fields",
    "Its metadata. Where texts are left out, `text.context` is the same for conversations with "
    "the same seeker's words, and `text.supporter_words` is the supporter's number of words",
    "metadata",
    shape=dict[str, str],
)
_GOLD_SET = Column("gold_set", "The gold set's name", "gold_set__name", Holds.LABEL)
_SAMPLE = Column("sample", "The sample's name", "sample__name", Holds.LABEL)
_ASSISTANT = Column("assistant", "The assistant's name", "assistant__name")
_FAILURE = Column("failure", "Why there is no usable reply, or empty")
_ANSWERED_AS = Column("model", "The model, as its endpoint named it", holds=Holds.MODEL)
_MODEL = [
    Column("endpoint", "The site's own name for the service that was asked"),
    Column("model", "The model that was asked for", holds=Holds.MODEL),
    Column("temperature", "The temperature that was asked for, if any"),
    Column("max_tokens", "The most tokens that a reply could have"),
    Column("refused", "Parameters that the endpoint refused, and so went without", shape=list[str]),
]
_ANSWER = "The answer: a number, or its options' keys joined by |"
_FINISHED = [state for state in m.BaseJob.State.values if state not in m.BaseJob.BUSY]

# A file refers only to files above it.
PARTS = [
    Part("studies", m.Study, "pk", "The study's settings, after those of any earlier rounds", [
        _CODE,
        Column("name", "Its name", holds=Holds.WORDING),
        Column("framework", "The key of its file in `frameworks/`", "framework__key"),
        Column("source", "`demo` if its data are made up"),
        Column("state", "Open, paused or closed. Until it is closed, claims can need 99.7%"),
        Column("description", "What it is about", holds=Holds.INSTRUCTIONS),
        Column("guidelines", "The team's instructions to raters", holds=Holds.INSTRUCTIONS),
        Column("content_note", "The warning that raters read first", holds=Holds.WORDING),
        Column("consent", "What raters agreed to", holds=Holds.WORDING),
        Column("quotes", "Whether raters were asked to quote their evidence"),
        Column("margin", "How far below the panel's kappa is still its level", shape=_SHARE),
        Column("primary_dimension", "The dimension that claims lead with, if any"),
        Column("codebook_number", "The present version of the codebook"),
        Column("has_examples", "Whether any version of the codebook has examples"),
        Column("has_chats", "Whether participants chatted with assistants"),
        Column("has_intake", "Whether raters first answered a questionnaire"),
        Column("practice", "The ids of the practice conversations", "", Holds.ID, list[str]),
        Column("qualification_size", "The qualification's number of conversations, or 0"),
        Column("qualification_percent", "The share of the panel's kappa that passes it"),
        Column("qualification_minimums", "Its least kappa, by dimension", shape=dict[str, float]),
        Column("raters_each", "How many raters each conversation gets, or empty for all"),
        Column("common_percent", "The share of conversations that everyone rates", shape=_PERCENT),
        Column("gold_percent", "The share of work that is a hidden check on gold", shape=_PERCENT),
        Column("rater_cap", "The most conversations that a rater gets"),
        Column("reservation_minutes", "How long an opened conversation is kept for its rater"),
        Column("imports_take_places", "Whether imported ratings count towards `raters_each`"),
        Column("panel_apart", "Whether the panel rates apart from `raters_each` and the cap"),
        _TIME,
    ]),
    Part("codebooks", m.Codebook, "study", "Each version of the wording that raters saw", [
        Column("number", "The version's number"),
        Column("framework", "The framework's texts", shape=_texts(FRAMEWORK_WORDING)),
        Column(
            "dimensions", "Each dimension's texts",
            shape=GenericAlias(dict, (str, _texts((*DIMENSION_WORDING, "options")))),
        ),
        Column("guidelines", "The team's instructions", holds=Holds.INSTRUCTIONS),
        Column("examples", "Rated conversations that raters were shown", shape=list[_Example]),
        Column("is_from_upgrade", "Whether its ratings are older, and may have had other wording"),
        _TIME,
    ]),
    Part("conversations", m.Conversation, "study", "Each conversation", [
        Column("conversation_id", "Its id", "key", Holds.ID),
        Column("position", "Its place in the order of arrival, from 0"),
        _TURNS,
        _FIELDS,
        Column("discussed_at", "When it was opened to the panel for discussion"),
        Column("is_example", "Whether it has been an example in the codebook"),
        Column("is_set_aside", "Whether its gold is kept for testing judges"),
        _of_pairs(
            "first",
            "In a pair's row, the id of its first conversation. A `value` for the pair is 2 if "
            "this one is better, 1 for a tie and 0 if it is worse. A mean can lie between",
            "first__key", Holds.ID,
        ),
        _of_pairs("second", "The id of the pair's other conversation", "second__key", Holds.ID),
    ]),
    Part("raters", m.Rater, "study", "Each person, model and mean that rated", [
        Column("rater", "Their name", "name", Holds.RATER),
        _CODE,
        Column("kind", "Expert, crowd, llm, or self for someone who rated their own conversation"),
        Column("pooled", "Whether this is the mean of several raters"),
        Column("earlier", "Their name in the round before", "earlier__name", Holds.RATER),
        Column("started_at", "When they had read the guidelines"),
        Column("codebook_read", "The last version of the codebook that they read"),
        Column("qualification", "Its outcome. Their ratings count only if it is passed or empty"),
        Column("excluded_at", "When they were excluded. If set, their ratings do not count"),
        Column("exclusion_reason", "Why", holds=Holds.COMMENT),
        Column("withdrawn_at", "When they left the study"),
        Column("erased_at", "When their identity was erased"),
    ]),
    Part("invitations", m.Invitation, "rater__study", "Who was invited, without their links", [
        _rater(meaning="Their name. The main table shows an invited rater however few they rated"),
    ]),
    Part("consents", m.Consent, "rater__study", "Each time that a rater gave their consent", [
        _rater(),
        Column("text", "What they agreed to", holds=Holds.WORDING),
        Column("given_at", "When"),
    ]),
    Part("qualifications", m.QualificationResult, "rater__study", "Each qualification's result", [
        _rater(),
        Column("outcome", "Passed, failed or undecided. A rater's last row counts"),
        Column("conversations", "How many were scored"),
        Column("kappa", "The rater's mean kappa with gold"),
        Column("panel_kappa", "The panel's own, on the same conversations"),
        Column("needed", "The kappa that passes"),
        Column("is_override", "Whether a manager decided it"),
        Column("note", "The reason", holds=Holds.COMMENT),
        _TIME,
    ]),
    Part("pools", m.Pool, "rater__study", "Each mean of raters that is calculated afresh", [
        _rater(meaning="The pool's name"),
        Column("kind", "The kind of rater of which it takes everyone, if any"),
    ]),
    Part("pool_members", m.Pool.members.through, "rater__study", "Each pool's chosen members", [
        Column("pool", "The pool's name", "pool__rater__name", Holds.RATER),
        _rater(),
    ]),
    Part("submissions", m.Submission, "rater__study", "Each rater's work on a conversation", [
        _rater(),
        _conversation(),
        Column("status", "Submitted, skipped, practised, lapsed, or draft if it is unfinished"),
        Column("origin", "Whether it came from the browser, an import or a judge"),
        Column("phase", "Main, qualification, check, or practice, which never counts"),
        Column("number", "Its place in the rater's own order"),
        Column("codebook", "The version of the codebook that it was rated under"),
        Column("comment", "The rater's comment", holds=Holds.COMMENT),
        Column("skip_reason", "Why the rater skipped it", holds=Holds.COMMENT),
        Column("seconds", "The time that the rater spent on it"),
        Column("submitted_at", "When it was first submitted"),
        Column("reserved_until", "Until when it is kept for the rater"),
        _of_pairs("is_swapped", "Whether the pair's `second` was on the left. Empty if unknown"),
    ], ~Q(origin=m.Origin.POOL)),
    Part("ratings", m.Rating, "submission__rater__study", "Each rating, counted or not", [
        _rater("submission__rater"),
        _conversation("submission__conversation"),
        *_question(),
        Column("value", f"{_ANSWER}. Empty for “not applicable”"),
        Column("import_number", "The import that gave it, if it came from a file", "run"),
    ], ~Q(submission__origin=m.Origin.POOL)),
    Part("quotes", m.Quote, "rating__submission__rater__study", "Each quote given as evidence", [
        _rater("rating__submission__rater"),
        _conversation("rating__submission__conversation"),
        *_question("rating__"),
        Column("quote", "The quoted words", "text"),
        Column("quote_turn", "The turn that has those words, if any", "turn"),
        Column("quote_start", "Where they start in that turn, in characters", "start"),
        Column("quote_end", "Where they end", "end"),
    ]),
    Part("gold_sets", m.GoldSet, "study", "Each rule that makes gold from a panel's ratings", [
        Column("gold_set", "Its name", "name", Holds.LABEL),
        Column("rule", "Median or mean. For categories, gold is the commonest answer"),
        Column("min_members", "How many members must rate an item. Empty for two"),
        Column("is_default", "Whether reports use it unless another is named"),
    ]),
    Part("gold_members", m.GoldSet.members.through, "rater__study", "Each panel's members", [
        _GOLD_SET._replace(source="goldset__name"),
        _rater(),
    ]),
    Part("adjudications", m.Adjudication, "gold_set__study", "Each gold value that was decided", [
        _GOLD_SET,
        _conversation(),
        *_question(),
        Column("value", "The value that replaces the panel's"),
        Column("reason", "Why", holds=Holds.COMMENT),
        Column("adjudicator", "Who decided, if they also rated", "adjudicator__name", Holds.RATER),
        _TIME,
        Column("ended_at", "When it was replaced or taken back. Empty while it counts"),
    ]),
    Part("notes", m.Note, "conversation__study", "Each note in the panel's discussions", [
        _conversation(),
        _rater(meaning="Who wrote it, or empty for a manager"),
        Column("text", "The note", holds=Holds.COMMENT),
        _TIME,
    ]),
    Part("samples", m.Sample, "study", "Each random sample of the conversations", [
        Column("sample", "Its name", "name", Holds.LABEL),
        Column("seed", "The seed of the draw"),
        Column("field", "The field that it is spread evenly across, if any", holds=Holds.WORDING),
        Column(
            "draws",
            "The first draw and each extension: its time `at`, the `size` that it reached, the "
            "`population` drawn from, and the position of the `last` conversation in that",
            shape=Annotated[list[_Draw], Limits(min_length=1)],
        ),
        Column("raters_each", "How many of its raters each conversation gets, or empty for all"),
        Column("is_mixed_in", "Whether its raters get other work too"),
    ]),
    Part("sample_conversations", m.Drawn, "sample__study", "Each drawn conversation, in order", [
        _SAMPLE,
        _conversation(),
        Column("stratum", "Its value of the sample's field"),
        Column(
            "chance", "Its chance of being drawn. Its weight is one over this",
            shape=Annotated[float, Limits(gt=0, le=1)],
        ),
    ]),
    Part("sample_raters", m.Sample.raters.through, "rater__study", "Who is to rate each sample", [
        _SAMPLE,
        _rater(),
    ]),
    Part("judges", m.Judge, "rater__study", "Each LLM judge, with its prompt", [
        _rater(meaning="The judge's name"),
        *_MODEL,
        Column("template", "Its prompt, with places for the parts", holds=Holds.INSTRUCTIONS),
        Column("parts", "What fills those, for each dimension", shape=dict[str, dict[str, str]]),
        Column("examples", "The ids of the conversations in its prompt", "", Holds.ID, list[str]),
        Column("repeats", "How often it was asked each question"),
        Column("codebook", "The version of the codebook in its prompt"),
        Column("is_tested", "Whether it was tested on the gold that is set aside"),
        Column("window", "How many earlier turns it read with a turn. Empty if it read them all"),
    ]),
    Part("judge_replies", m.JudgeReply, "judge__rater__study", "Each judge's replies, in order", [
        _rater("judge__rater", "The judge's name"),
        _conversation(),
        *_question(),
        Column("repeat", "Which of the repeats this is"),
        _of_pairs("is_swapped", "Whether the prompt began with the pair's `second`"),
        _FAILURE,
        Column("value", f"{_ANSWER}. Empty for a failure or “not applicable”"),
        Column("reason", "The model's reason", holds=Holds.COMMENT),
        Column("raw", "The whole reply", holds=Holds.COMMENT),
        _ANSWERED_AS,
        Column("prompt_tokens", "The tokens that it read"),
        Column("completion_tokens", "The tokens that it wrote"),
        _TIME,
    ]),
    Part("metrics", m.Metric, "study", "Each automatic metric", [
        Column("metric", "Its name", "name", Holds.MODEL),
        Column("kind", "What Attune calculated, or empty if it was imported"),
        Column("model", "The model that it uses, if any", holds=Holds.MODEL),
        Column("signature", "All that its values depend on, besides the texts", holds=Holds.MODEL),
    ]),
    Part("measurements", m.Measurement, "metric__study", "Each metric of each conversation", [
        Column("metric", "The metric's name", "metric__name", Holds.MODEL),
        _conversation(),
        Column("value", "Its value"),
        Column("note", "Why it has none, or that the text was cut"),
        Column(
            "terms",
            "The counts or words from which a system's figure is pooled. Where texts are left "
            "out, sorted numbers stand for the words or pairs of words",
            shape=list[float] | list[str],
        ),
    ]),
    Part("assistants", m.Assistant, "study", "Each model that wrote the supporter's turns", [
        Column("assistant", "Its name", "name"),
        *_MODEL,
        Column("prompt", "Its system prompt", holds=Holds.INSTRUCTIONS),
        Column("remembers", "Whether it was given a participant's earlier chats"),
        Column("takes_new", "Whether new participants get it"),
    ]),
    Part("contexts", m.Context, "study", "Each opening that assistants were to reply to", [
        Column("context_id", "Its id", "key", Holds.ID),
        _TURNS,
        Column("reference", "A person's reply to it", holds=Holds.COMMENT),
        _FIELDS._replace(meaning="Its metadata"),
    ]),
    Part("generated", m.GeneratedReply, "assistant__study", "Each request for such a reply", [
        _ASSISTANT,
        Column("context_id", "The context's id", "context__key", Holds.ID),
        _conversation(),
        _FAILURE,
        Column("failed_tries", "How often the request failed"),
        _ANSWERED_AS,
    ]),
    Part("chat_settings", m.ChatSettings, "study", "The rules of the participants' chats", [
        Column("help_resources", "Where participants were told to get help", holds=Holds.WORDING),
        Column("least_chats", "The fewest chats that a participant has"),
        Column("most_chats", "The most"),
        Column("most_messages", "The most messages in a chat"),
        Column("most_characters", "The most characters in a message"),
        Column("seed", "The seed by which participants got their assistants"),
    ]),
    Part("allocations", m.Allocation, "rater__study", "Which assistant each participant got", [
        _rater(meaning="The participant's name"),
        _ASSISTANT,
        Column("number", "Their place in the order of arrival"),
        Column("block", "Their block of the randomisation"),
        Column("stopped_at", "When they chose to chat no more"),
        Column("finished_at", "When they had answered everything"),
    ]),
    Part("chats", m.Chat, "rater__study", "Each participant's chats", [
        _rater(meaning="The participant's name"),
        Column("chat_id", "The chat's id", "key", Holds.ID),
        _conversation()._replace(meaning="The conversation that it became, if it ended"),
        _ASSISTANT,
        Column("number", "Its place among the participant's chats"),
        Column("started_at", "When it began"),
        Column("finished_at", "When its questions were answered"),
        Column("withdrawn_at", "When its content was deleted"),
    ]),
    Part("chat_messages", m.Message, "chat__rater__study", "Each message, without its text", [
        *_chat("chat"),
        Column("position", "Its place in the chat"),
    ], Q(pk__in=m.ChatReply.objects.filter(state__in=_FINISHED).values("to"))),
    Part("chat_replies", m.ChatReply, "to__chat__rater__study", "How each reply to one ended", [
        *_chat("to__chat"),
        Column("position", "The message's place in the chat", "to__position"),
        Column("state", "Done, if the reply was whole", shape=Literal[tuple(_FINISHED)]),
        _FAILURE,
        _ANSWERED_AS,
        Column("tokens", "The tokens that it read and wrote"),
        _TIME,
    ], Q(state__in=_FINISHED)),
    Part("questionnaires", m.Questionnaire, "study", "Each questionnaire", [
        Column("questionnaire", "Its key", "key"),
        Column("when", "When it was asked"),
        Column("document", "Its questions and scores", shape=dict[str, Any]),
    ]),
    Part("answers", m.Response, "rater__study", "Each response to a questionnaire", [
        Column("questionnaire", "The questionnaire's key", "questionnaire__key"),
        _rater(),
        Column("chat_id", "The chat that it is about, if any", "chat__key", Holds.ID),
        Column("answers", "Each question's answer", shape=dict[str, str | float | list[str]]),
        _TIME,
    ]),
]  # fmt: skip
PART_OF = {part.model: part for part in PARTS}
