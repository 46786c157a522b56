"""The REST API under /api/v1/.

Start at `v1`, which gathers the routes from a module for each subject. Only `lazy_routes` is
imported before the first request to the API.
"""
