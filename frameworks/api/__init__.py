"""The REST API. Only `lazy_routes` is imported before the first request to the API."""
