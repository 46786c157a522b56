from tests.hosting.backups.conftest import site  # noqa: F401
