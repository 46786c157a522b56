"""Reading an endpoint's error, which each service writes in its own way."""

import json
import re
from dataclasses import dataclass
from typing import Any

# Signs that a content filter stopped a request: Azure's codes, OpenAI's, and then what OpenRouter
# says itself or passes on from a provider.
_FILTER = re.compile(
    r"content_filter\b|ResponsibleAIPolicyViolation|invalid_prompt|content_policy_violation"
    r"|flagged_input|input was flagged|requires moderation|PROHIBITED_CONTENT"
    r'|"error_type": "refusal"',
    re.IGNORECASE,
)
# Azure API Management answers 403 when a quota of tokens or of calls is spent.
_SPENT_QUOTA = re.compile("quota is exceeded|out of [a-z ]+ quota", re.IGNORECASE)
# llama.cpp answers 500 for a text that is too long, so this 500 is not worth another try.
_TOO_LONG = re.compile("too large to process|larger than the max context size")
# An error with these words is about a parameter's value or about this one request. Even if it names
# a parameter, it does not mean that the endpoint lacks support for that parameter.
_NO_REFUSAL = re.compile(
    r"context.(length|size|window)|too (long|large)|(less|greater) than|range|between|exceed"
    r"|at most|validate.failed|does not match|failed to generate",
    re.IGNORECASE,
)
# For each parameter, the words in an error that show that the endpoint refuses it. The next try
# leaves out the first parameter that matches.
_MENTIONS = {
    "max_tokens": "max_tokens",
    "max_completion_tokens": "max_completion_tokens",
    "temperature": "temperature",
    "stream_options": "stream.options|include.usage",
    "json_schema": "schema|response.format|structured.output",
    "json_object": "json|response.format",
}


@dataclass(frozen=True)
class EndpointError:
    status: int
    raw: str
    fields: dict[str, Any]

    @property
    def message(self) -> str:
        return " ".join(str(self.fields.get("message") or self.raw).split())[:300]

    @property
    def is_filter(self) -> bool:
        return self.status not in (401, 429) and bool(_FILTER.search(json.dumps(self.fields)))

    @property
    def is_bad_key(self) -> bool:
        if self.status == 400:  # Gemini answers 400 for a bad key.
            return bool(re.search(r"\bapi.key", self.message, re.IGNORECASE))
        return self.status in (401, 403)

    @property
    def is_out_of_quota(self) -> bool:
        if self.status == 403 and _SPENT_QUOTA.search(self.message):
            return True
        return "insufficient_quota" in (self.fields.get("code"), self.fields.get("type"))

    @property
    def is_temporary(self) -> bool:
        is_lasting = self.is_filter or _TOO_LONG.search(self.raw)
        return (self.status >= 500 or self.status in (408, 409)) and not is_lasting

    def refused_parameter(self, sent: dict[str, Any]) -> str | None:
        """Name the parameter in `sent` that this error says the endpoint does not support."""
        if self.status not in (400, 422, 501) or self.is_filter or _NO_REFUSAL.search(self.raw):
            return None
        in_use = {*sent, sent.get("response_format", {}).get("type")}
        said = str(self.fields.get("param") or self.raw)
        named = (name for name, words in _MENTIONS.items() if re.search(words, said, re.IGNORECASE))
        return next((name for name in named if name in in_use), None)


def error_in(status: int, raw: str) -> EndpointError | None:
    """Return the error in a response, if it has one.

    OpenRouter sends status 200 before the model has run. For an error in such a response, the code
    in the body is used as the status.
    """
    try:
        body = _first(json.loads(raw))  # Gemini puts its error in a list.
    except (ValueError, RecursionError):
        body = {}
    error = body.get("error") or _first(body.get("choices")).get("error")
    fields = _first(error) or ({"message": error} if error else body)
    if status >= 300:
        return EndpointError(status, raw, fields)
    if not error:
        return None
    code = str(fields.get("code"))
    return EndpointError(int(code) if re.fullmatch(r"[45]\d\d", code) else 500, raw, fields)


def filtered_for(fields: dict[str, Any]) -> str:
    """Name the categories that a filter found, given an error's fields or a completion's choice."""
    azure = _first(fields.get("innererror") or fields.get("inner_error")) or fields
    results = _first(azure.get("content_filter_result") or azure.get("content_filter_results"))
    found = [
        f"{name.replace('_', ' ')}, {result.get('severity') or 'detected'}"
        for name, result in results.items()
        if isinstance(result, dict) and result.get("filtered")
    ]
    # OpenRouter lists the categories under `metadata`.
    if isinstance(reasons := _first(fields.get("metadata")).get("reasons"), list):
        found += map(str, reasons)
    return "; ".join(found)[:200]


def _first(value: Any) -> dict[str, Any]:
    """Return a dict as it is, or the dict at the start of a list. Anything else gives {}."""
    value = value[0] if isinstance(value, list) and value else value
    return value if isinstance(value, dict) else {}
