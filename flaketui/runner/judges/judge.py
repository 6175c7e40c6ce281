"""The model that grades outputs. It has its own provider, settings and rate limit."""

import dataclasses
import re
from collections.abc import Callable, Sequence

import msgspec

from flaketui.fileio.hashing import digest
from flaketui.fileio.redaction import redacted
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip, encodable
from flaketui.runner.judges.code_hash import code_hash
from flaketui.runner.providers.base import Provider, ProviderContext
from flaketui.runner.providers.registry import open_provider
from flaketui.runner.providers.retries import Caller
from flaketui.runner.suite.exchange import ChatMessage, NoAnswer, NoVerdict, ProviderFailed, Reply
from flaketui.runner.suite.rubric import JudgeCheck, Judgement, score_in
from flaketui.runner.suite.settings import Settings
from flaketui.runner.suite.user_code import FunctionName

_LONGEST_REASONING = 1500


class Judge:
    """Scores outputs against rubrics, and counts the tokens that it uses."""

    def __init__(self, name: str, provider: Provider, settings: Settings, timeout: float) -> None:
        self.name = name
        self.provider = provider
        self.concurrency = settings.concurrency or provider.default_concurrency
        self.input_tokens = self.output_tokens = 0
        self.settings = settings
        self._version_suffix = _version_suffix(name, provider, settings)
        self._caller = Caller(provider, self.concurrency, timeout, settings.retries)

    @classmethod
    async def open(cls, name: str, context: ProviderContext, timeout: float) -> "Judge":
        """Open a judge, which gets none of the product's params, headers or system prompt."""
        settings = _settings_for(name, context.suite.settings)
        suite = dataclasses.replace(context.suite, settings=settings)
        own_context = dataclasses.replace(context, suite=suite, cases=(), is_for_judge=True)
        try:
            provider = await open_provider(name, own_context)
        except FlaketuiError as error:
            raise FlaketuiError(f"for the judge: {error}") from error
        if not provider.takes_system:
            await provider.close()
            fix = "Give a function a parameter named system, or put {{system}} in http.request."
            raise FlaketuiError("it would not get the rubric", fix, place=f"judge {name}")
        return cls(name, provider, settings, timeout)

    async def judge(
        self,
        check: JudgeCheck,
        conversation: Sequence[ChatMessage],
        output: str,
        on_retry: Callable[[str], None],
        on_cost: Callable[[float | None], None] = lambda cost: None,
    ) -> Judgement:
        """Score an output, or raise `NoVerdict`, which says nothing about the output."""
        try:
            reply = await self._caller.ask(check.request(conversation, output), on_retry)
        except ProviderFailed as error:  # a bug in a Python judge, which is no outage
            raise NoVerdict(redacted(str(error))) from None
        except NoAnswer as error:
            on_cost(self._count_tokens(error.so_far or Reply("")))
            raise NoVerdict(redacted(str(error)), "judge") from None
        except FlaketuiError as error:
            raise FlaketuiError(f"for the judge, {self.name}: {error}") from error
        on_cost(self._count_tokens(reply))
        if reply.why_incomplete:  # a score in it may be only a draft
            raise NoVerdict(reply.why_incomplete, "judge")
        score, reasoning = score_in(redacted(reply.text), output)
        served = redacted(reply.model or self.name) + self._version_suffix
        reasoning = clip(encodable(reasoning), _LONGEST_REASONING)
        return Judgement(served, score, check.threshold, reasoning, dict(reply.scores) or None)

    def hash_of(self, check: JudgeCheck) -> str:
        """Return a hash of all that shapes its score of an output, which a threshold does not."""
        return digest([self.provider.identity, self._version_suffix, check.rubric])

    def spending(self) -> str | None:
        """Say how many tokens it has used, if it reported any."""
        used = f"{self.input_tokens:,} input and {self.output_tokens:,} output tokens"
        return f"The judge used {used}." if self.input_tokens or self.output_tokens else None

    def _count_tokens(self, reply: Reply) -> float | None:
        """Return what the reply cost, if that is known."""
        self.input_tokens += reply.input_tokens or 0
        self.output_tokens += reply.output_tokens or 0
        return self.settings.cost_of(reply)


def _settings_for(name: str, suite: Settings) -> Settings:
    """Return the suite's [judge] settings, unless their headers would go to another server."""
    table = suite.judge
    vendor = re.match(r"(openai|anthropic)/", name)
    if table and (name == table.provider or (vendor and str(table.provider).startswith(vendor[0]))):
        return Settings(**msgspec.structs.asdict(table), retries=suite.retries)
    return Settings(retries=suite.retries)


def _version_suffix(name: str, provider: Provider, settings: Settings) -> str:
    """Tell apart judges of one name. Addresses and keys are left out: they differ by machine."""
    code = code_hash(FunctionName.parse(name)) if provider.is_python else None
    parts = [code, settings.params, settings.http.request]
    return f"#{digest([each or None for each in parts])[:6]}" if any(parts) else ""
