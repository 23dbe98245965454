import pytest

from tests.alerts.endpoint import listening


@pytest.fixture
def endpoint(monkeypatch):
    """A webhook, which `WEIR_ALERT_URLS` names."""
    with listening() as endpoint:
        monkeypatch.setenv("WEIR_ALERT_URLS", endpoint.url())
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield endpoint
