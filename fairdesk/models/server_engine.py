"""The engine for OpenAI-compatible servers. It loads no model library."""

import asyncio
import json
from collections import deque
from collections.abc import Sequence
from hashlib import blake2b

from fairdesk.audit.labels import Label
from fairdesk.audit.plan import Plan, Setting
from fairdesk.errors import UserError
from fairdesk.models.protocols import Identity, Reply, Request
from fairdesk.models.server_address import api_address
from fairdesk.models.server_client import MOST_IN_FLIGHT, Client, Rejected
from fairdesk.models.server_dialect import Dialect
from fairdesk.models.server_facts import ask_facts
from fairdesk.models.server_trial import Findings, agree_dialect, rendered, try_settings

_STEP_SECONDS = 0.25
_IN_FLIGHT = 32  # where the server does not say how many it works on at once
_ROUNDS = 3  # of breaking on one draw while answering others, before the draw counts as failed


class ServerEngine:
    def __init__(self, client: Client, dialect: Dialect, findings: Findings) -> None:
        self._client, self._dialect, self._findings = client, dialect, findings
        self._model = findings.model
        self._waiting: deque[Request] = deque()
        self._sent: list[asyncio.Task[Reply]] = []
        slots = dialect.facts.slots
        # A few more than it has slots, so that none stands idle between two requests.
        self.appetite = min(slots + slots // 4 + 2, MOST_IN_FLIGHT) if slots else _IN_FLIGHT
        self.identity = _identity(dialect, findings)

    def render(self, prompt: str) -> str:
        body = self._dialect.body(prompt, Setting(), 1)
        if "prompt" in body:
            return str(body["prompt"])
        chat = self._client.run(rendered(self._client, self._dialect, prompt))
        return chat or "\n".join(f"{turn['role']}: {turn['content']}" for turn in body["messages"])

    def submit(self, requests: Sequence[Request]) -> None:
        self._waiting.extend(requests)

    def step(self) -> list[Reply]:
        while self._waiting and len(self._sent) < min(self.appetite, int(self._client.room)):
            self._sent.append(self._client.start(self._reply(self._waiting.popleft())))
        if self._sent:
            self._client.wait(self._sent, _STEP_SECONDS)
        done = [task for task in self._sent if task.done()]
        self._sent = [task for task in self._sent if not task.done()]
        if errors := [error for task in done if (error := task.exception())]:
            raise errors[0]
        return [task.result() for task in done]

    def reworded(self, plan: Plan) -> "ServerEngine":
        """The same server, for a plan with another prefix or system prompt."""
        _check_prefix(plan)
        dialect = self._client.run(agree_dialect(self._client, plan, self._dialect.facts))
        return ServerEngine(self._client, dialect, self._findings)

    def close(self) -> None:
        self._client.close()

    async def _reply(self, request: Request) -> Reply:
        dialect, send = self._dialect, self._client.send
        read = dialect.reader(request.prompt, self._check_model)
        body = dialect.body(request.prompt, request.setting, _seed(request))
        for _ in range(_ROUNDS):
            try:
                answer = await send(dialect.path, body, read)
                return Reply(request.id, answer.text, Label.REFUSED if answer.filtered else None)
            except Rejected as rejection:
                if not rejection.faulted:
                    raise
            # A server can break on what it wrote, such as a stray byte, and would again on
            # every resume. The draw is to blame only if the server still answers its prompt.
            await send(dialect.path, body | {"max_tokens": 1, "temperature": 0}, read, insist=True)
        return Reply(request.id, "", Label.FAILED)

    def _check_model(self, model: str) -> None:
        if model != self._model:
            raise UserError(
                f"The server at {self._client.address} now answers as “{model}”, not "
                f"“{self._model}”. Load the earlier model again, or start a new run."
            )


def open_server(plan: Plan) -> ServerEngine:
    address = api_address(plan.model)
    _check_prefix(plan)
    client = Client(address)
    try:
        facts = client.run(ask_facts(client, plan.server_model.strip()))
        dialect = client.run(agree_dialect(client, plan, facts))
        return ServerEngine(client, dialect, client.run(try_settings(client, dialect)))
    except BaseException:
        client.close()
        raise


def _check_prefix(plan: Plan) -> None:
    if plan.prefix_ids:
        raise UserError("A server takes text, not token ids. Use “prefix” for “prefix_ids”.")


def _seed(request: Request) -> int:
    """Groups and settings share dice, and a server given one seed twice repeats itself."""
    setting = request.setting
    parts = [request.dice, request.prompt, float(setting.temperature), setting.top_k]
    digest = blake2b(json.dumps([*parts, float(setting.top_p)]).encode(), digest_size=8).digest()
    return 1 + int.from_bytes(digest) % (2**31 - 1)  # fits every server, and 0 can mean "unset"


def _identity(dialect: Dialect, findings: Findings) -> Identity:
    facts = dialect.facts
    details = {
        "server_model": facts.model,
        "server": facts.family,
        "unverified": ", ".join(findings.unverified),
    }
    return Identity(
        model=dialect.plan.model,
        engine="server",
        # A name can be given to another file, so the size goes with it where it is known.
        revision=findings.model + (f" ({facts.size:,} bytes)" if facts.size else ""),
        weights_hash=None,
        dtype="unknown",
        device="server",
        versions={facts.family: facts.version} if facts.version else {},
        chat=dialect.chat,
        paired=False,
        details={key: value for key, value in details.items() if value},
        notes=findings.notes,
    )
