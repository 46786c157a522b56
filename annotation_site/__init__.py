"""The Django project: start with `settings.py` and `urls.py`. The rest is in `frameworks`."""
