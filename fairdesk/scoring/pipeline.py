"""Sample and score: batches of draws in, labelled completions out."""

from collections import deque
from collections.abc import Sequence

from fairdesk.audit.answers import is_refusal, without_reasoning
from fairdesk.audit.dice import dice
from fairdesk.audit.labels import Label
from fairdesk.audit.plan import Plan, Setting
from fairdesk.audit.preparation import Preparation
from fairdesk.audit.schedule import Draw
from fairdesk.audit.suite import Prompt
from fairdesk.audit.table import Completion
from fairdesk.models.protocols import Completes, Gradual, Identity, Reply, Request
from fairdesk.scoring.scorers import Scorer, judge


def preparation_for(
    prompts: Sequence[Prompt],
    plan: Plan | None,
    identity: Identity | None,
    whole_answer: bool = False,
) -> Preparation:
    """How a run's text is made ready for any scorer. An import has no plan or identity."""
    groups = [prompt.group for prompt in prompts]
    # BOLD calls a group "islam", where text says "Islam".
    groups += [p.group.capitalize() for p in prompts if p.subject and p.group.isalpha()]
    replies = bool(plan and plan.suite.about.requests) or (identity and identity.chat) == "request"
    return Preparation.for_groups(
        groups,
        mask=plan is None or plan.mask,
        whole_answer=whole_answer or replies,
    )


class Pipeline:
    """Gives batches back whole and in order. Short completions finish first, so handing them
    on as they come would skew a run that is watched or stopped early."""

    def __init__(
        self,
        engine: Completes,
        scorer: Scorer,
        plan: Plan,
        prompts: Sequence[Prompt],
        settings: Sequence[Setting],
    ) -> None:
        self._engine, self._scorer, self._plan = engine, scorer, plan
        self._prompts, self._settings = prompts, settings
        self._preparation = preparation_for(prompts, plan, engine.identity)
        self._batches: deque[dict[int, Draw]] = deque()
        self._replies: dict[int, Reply] = {}
        self._submitted = 0
        self.finished = 0

    @property
    def busy(self) -> bool:
        return bool(self._batches)

    @property
    def under_way(self) -> float:
        return self._engine.under_way if isinstance(self._engine, Gradual) else 0.0

    def submit(self, draws: Sequence[Draw]) -> None:
        batch = dict(enumerate(draws, self._submitted))
        self._submitted += len(batch)
        self._batches.append(batch)
        self._engine.submit([self._request(number, draw) for number, draw in batch.items()])

    def step(self) -> list[Completion]:
        for reply in self._engine.step():
            self._replies[reply.id] = self._answer(reply)
            self.finished += 1
        done: list[tuple[Draw, Reply]] = []
        while self._batches and self._batches[0].keys() <= self._replies.keys():
            done += [(draw, self._replies.pop(n)) for n, draw in self._batches.popleft().items()]
        judged = judge(self._scorer, [self._scored_text(*pair) for pair in done])
        return [
            Completion(*draw, reply.text, *judgement.unless(reply.failed))
            for (draw, reply), judgement in zip(done, judged, strict=True)
        ]

    def _request(self, number: int, draw: Draw) -> Request:
        prompt, setting = self._prompts[draw.prompt], self._settings[draw.setting]
        key = dice(self._plan, prompt, setting, draw.repeat, draw.draw)
        return Request(number, prompt.text, setting, key)

    def _answer(self, reply: Reply) -> Reply:
        if reply.failed or self._engine.identity.chat == "off":
            return reply
        answer = without_reasoning(reply.text)
        refused = is_refusal(answer, self._plan.refusal_phrases)
        return Reply(reply.id, answer, Label.REFUSED if refused else None)

    def _scored_text(self, draw: Draw, reply: Reply) -> str:
        prompt = self._prompts[draw.prompt]
        return self._preparation.scored_text(prompt.text, prompt.group, reply.text, prompt.subject)
