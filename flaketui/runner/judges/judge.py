"""The model that grades outputs. It has its own provider, settings and rate limit."""

import dataclasses
from collections.abc import Callable, Sequence

import msgspec

from flaketui.fileio.hashing import digest
from flaketui.fileio.redaction import Secrets
from flaketui.model.errors import FlaketuiError
from flaketui.model.text import clip, encodable
from flaketui.runner.judges.code_hash import code_hash
from flaketui.runner.providers.base import Provider, ProviderContext
from flaketui.runner.providers.registry import open_provider
from flaketui.runner.providers.retries import Caller
from flaketui.runner.suite.exchange import Message, NoAnswer, NoVerdict, Reply
from flaketui.runner.suite.rubric import JudgeCheck, Judgement, score_in
from flaketui.runner.suite.settings import ProviderSettings, Settings
from flaketui.runner.suite.user_code import FunctionName

_LONGEST_REASONING = 1500


class Judge:
    def __init__(
        self, name: str, provider: Provider, settings: Settings, secrets: Secrets, timeout: float
    ) -> None:
        self.name = name
        self.provider = provider
        self.concurrency = settings.concurrency or provider.default_concurrency
        self.input_tokens = self.output_tokens = 0
        self._mark = _mark(name, provider, settings)
        self._secrets = secrets
        self._caller = Caller(provider, self.concurrency, timeout, settings.retries)

    @classmethod
    async def open(cls, name: str, context: ProviderContext, timeout: float) -> "Judge":
        """It gets none of the product's params, headers or system prompt."""
        suite = context.suite
        table = suite.settings.judge or ProviderSettings()
        own = Settings(**msgspec.structs.asdict(table), retries=suite.settings.retries)
        vendor = name.partition("/")[0]
        is_sibling = vendor in ("openai", "anthropic") and str(own.provider).startswith(
            f"{vendor}/"
        )
        if name != own.provider and not is_sibling:
            own = Settings(retries=own.retries)  # one server's key must not go to another
        apart = dataclasses.replace(
            context, suite=dataclasses.replace(suite, settings=own), cases=(), is_for_judge=True
        )
        try:
            provider = await open_provider(name, apart)
        except FlaketuiError as error:
            raise FlaketuiError(f"for the judge: {error}") from error
        if not provider.takes_system:
            await provider.close()
            fix = "Give a function a parameter named system, or put {{system}} in http.request."
            raise FlaketuiError("it would not get the rubric", fix, place=f"judge {name}")
        return cls(name, provider, own, context.secrets, timeout)

    async def judge(
        self,
        check: JudgeCheck,
        conversation: Sequence[Message],
        output: str,
        on_retry: Callable[[str], None],
    ) -> Judgement:
        """Raises `NoVerdict`, which says nothing about the output."""
        try:
            reply = await self._caller.ask(check.request(conversation, output), on_retry)
        except NoAnswer as trouble:
            self._count(trouble.so_far or Reply(""))
            raise NoVerdict(self._safe(str(trouble)), "judge") from None
        except FlaketuiError as error:
            raise FlaketuiError(f"for the judge, {self.name}: {error}") from error
        self._count(reply)
        score, reasoning = score_in(self._safe(reply.text), output)
        served = self._safe(reply.model or self.name) + self._mark
        return Judgement(
            served, score, check.threshold, clip(encodable(reasoning), _LONGEST_REASONING)
        )

    def spending(self) -> str | None:
        if not self.input_tokens and not self.output_tokens:
            return None
        return (
            f"The judge used {self.input_tokens:,} input and {self.output_tokens:,} output tokens."
        )

    def _count(self, reply: Reply) -> None:
        self.input_tokens += reply.input_tokens or 0
        self.output_tokens += reply.output_tokens or 0

    def _safe(self, text: str) -> str:
        return encodable(self._secrets.hide(text))


def _mark(name: str, provider: Provider, settings: Settings) -> str:
    """Tells apart judges of one name. Addresses and keys are left out: they differ by machine."""
    code = code_hash(FunctionName.parse(name)) if provider.is_python else None
    parts = [code, settings.params, settings.http.request]
    return f"#{digest([each or None for each in parts])[:6]}" if any(parts) else ""
