"""Studies of made-up conversations with three sets of model-labelled ratings, as gold.

One is rated turn by turn under SENSE-7, and one compares three systems in Arabic under AEConvs.
"""

from pathlib import Path

FOLDER = Path(__file__).parent / "inputs" / "model_labelled"


def commands(key):
    """List the commands that make the study of this framework. Its short name is the key."""
    own, study = FOLDER / key, ("--study", key)
    return [
        ("create_study", key, "--framework", key),
        ("import_conversations", str(own / "conversations.csv"), *study),
        ("import_ratings", *map(str, sorted(own.glob("model_*.csv"))), "--kind", "llm", *study),
        ("set_gold", "--raters", "model_a,model_b,model_c", *study),
    ]


def script(*keys):
    """Write Python that makes these studies in a real site's shell, and prints nothing."""
    return f"""
import io
from django.core.management import call_command
for command in {[command for key in keys for command in commands(key)]!r}:
    call_command(*command, stdout=io.StringIO(), stderr=io.StringIO())
"""
