from types import SimpleNamespace

import pytest
from annotated import serving

from dreamavoid_gym.vlms import patience


@pytest.fixture
def pauses(monkeypatch):
    taken = []
    monkeypatch.setattr(patience, "time", SimpleNamespace(sleep=taken.append))
    return taken


@pytest.fixture
def service(pauses):
    with serving() as running:
        yield running


@pytest.fixture
def gemini(service, monkeypatch):
    """The real SDK, pointed at the loopback service."""
    pytest.importorskip("google.genai", reason="it needs Python 3.11")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", service.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("GEMINI_API_KEY", "made-up-key")
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
    return service
