"""Reading Label Studio's JSON export, where tasks have annotations, which have results."""

from collections.abc import Iterator
from typing import Any


def is_label_studio(record: dict[str, Any]) -> bool:
    return isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list)


def annotation_records(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Yield a flat record for each annotation of a task, as in Label Studio's CSV export."""
    annotations = _objects(task["annotations"])
    data = task["data"]
    if "id" in task and "id" not in data:
        data = {"id": task["id"]} | data
    if not annotations:
        yield data
    for annotation in annotations:
        who = annotation.get("completed_by")
        record = data | {
            "annotator": who.get("email") or who.get("id") if isinstance(who, dict) else who,
            "was_cancelled": annotation.get("was_cancelled"),
        }
        # The `id` above came from the task, not from its data. The importer can tell that from the
        # presence of an `annotation_id` column.
        if data is not task["data"]:
            record["annotation_id"] = annotation.get("id")
        given: dict[str, list[Any]] = {}
        for result in _objects(annotation.get("result")):
            own = given.setdefault(str(result.get("from_name")), [])
            if (value := answer(result.get("value"))) not in own:
                own.append(value)
        # Several different answers to one question stay a list, which the importer refuses.
        yield record | {name: answer(own) for name, own in given.items()}


def answer(value: Any) -> Any:
    """Unwrap the answer in `{"rating": 4}`, `{"choices": ["4"]}` or a list of one such object."""
    if isinstance(value, list) and len(value) == 1:
        return answer(value[0])
    if isinstance(value, dict):
        for name in ("rating", "choices", "number", "text"):
            if name in value:
                return answer(value[name])
    return value


def _objects(value: Any) -> list[dict[str, Any]]:
    return [one for one in value if isinstance(one, dict)] if isinstance(value, list) else []
