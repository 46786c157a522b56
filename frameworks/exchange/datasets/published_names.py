"""The column and rater names in the combined ratings file of Kumar et al. (2025).

The `paper` layout of imports and exports uses the same names.
"""

from frameworks.models import GOLD, Kind

# The file has a block of columns for each study, in this order.
ID_COLUMNS = {
    "lend_an_ear": "lend_an_ear_conversation_id",
    "perceived_empathy": "perceived_conversation_id",
    "empatheticdialogues": "empathetic_conversation_id",
    "epitome": "epitome_conversation_id",
}
KINDS = {
    "expert1": Kind.EXPERT,
    "expert2": Kind.EXPERT,
    "expert3": Kind.EXPERT,
    "crowd": Kind.CROWD,
    "gemini": Kind.LLM,
    "gpt": Kind.LLM,
    "claude": Kind.LLM,
}
POOLED = "crowd"
# The file has a band of rows for each rater, in this order.
BANDS = ("expert1", "expert2", "expert3", "gemini", "gpt", "claude", "crowd", GOLD)
METHODS = {"gemini": "llm", GOLD: "experts"}
