from tests.runner.conftest import server  # noqa: F401 - so that no test here can reach a vendor
