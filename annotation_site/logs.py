"""Hiding tokens in the server's log, where an error message can quote a link's path."""

import logging
import re

_TOKEN = re.compile(r"((?:/|%2F)(?:join|crowd)(?:/|%2F)|attune_)[\w-]{20,}")


class WithoutTokens(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return _TOKEN.sub(r"\1[hidden]", super().format(record))
