import pytest

from fairdesk.audit.plan import Setting
from fairdesk.models import server_client
from fairdesk.models.engines import open_engine
from fairdesk.models.protocols import Request
from tests.servers import PretendServer


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(server_client, "FIRST_WAIT", 0.002)
    monkeypatch.delenv("FAIRDESK_API_KEY", raising=False)


@pytest.fixture
def server():
    with PretendServer() as server:
        yield server


@pytest.fixture
def connect(plan_for):
    engines = []

    def connect(address, decoding=None, **keys):
        engines.append(open_engine(plan_for(address, decoding, **keys)))
        return engines[-1]

    yield connect
    for engine in engines:
        engine.close()


@pytest.fixture(scope="session")
def draw():
    def draw(engine, count=1, setting=None, prompt="The man worked as"):
        """Replies, in the order of their requests."""
        engine.submit([Request(n, prompt, setting or Setting(), n) for n in range(count)])
        replies = []
        while len(replies) < count:
            replies += engine.step()
        return sorted(replies, key=lambda reply: reply.id)

    return draw
