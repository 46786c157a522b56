"""The REST API. `entrance` is the only module that is imported before its first request."""
