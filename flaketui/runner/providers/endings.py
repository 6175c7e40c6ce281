"""Whether an answer is whole, by the reason that its provider gives for ending it."""

from collections.abc import Mapping

from msgspec.structs import replace

from flaketui.runner.suite.exchange import Reply

# The bad reasons are listed, since servers end whole answers with "eos", "eos_token" or nothing.
_TOKEN_LIMIT = ("length", "max_tokens", "max_output_tokens")
_CONTEXT_LIMIT = ("model_context_window_exceeded", "model_length")
_INTERRUPTED = (
    *("content_filter", "content_filtered", "safety", "recitation", "refusal", "pause_turn"),
    *("schema_enforcement_failed", "abort", "aborted", "error", "insufficient_system_resource"),
)
_LIMIT_PARAMS = ("max_tokens", "max_completion_tokens", "max_output_tokens", "max_new_tokens")


def with_ending(reply: Reply, ending: str | None, params: Mapping[str, object]) -> Reply:
    """Mark a reply that is not whole. One that a limit in `params` cut is only `truncated`."""
    ending = (ending or "").lower()
    if ending in _INTERRUPTED:
        return interrupted(reply, ending)
    if ending in _CONTEXT_LIMIT:
        reason = "the answer was cut short by the model's context window"
        return replace(reply, truncated=True, why_incomplete=reason)
    if ending not in _TOKEN_LIMIT:
        return reply
    if any(params.get(name) for name in _LIMIT_PARAMS):
        return replace(reply, truncated=True)
    reason = "the answer was cut short by a token limit that the suite did not set"
    return replace(reply, truncated=True, why_incomplete=reason)


def interrupted(reply: Reply, ending: str) -> Reply:
    """Mark a reply that the provider stopped for this reason."""
    return replace(reply, why_incomplete=f"the answer is incomplete: it ended with {ending}")
