from tests.storage.conftest import site  # noqa: F401
