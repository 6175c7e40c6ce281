import pytest

from flaketui.model.transcript import Call, calls_in, messages_in

OPENAI = {"tool_calls": [{"function": {"name": "find", "arguments": '{"order": 7}'}}]}
ANTHROPIC = {"content": [{"type": "tool_use", "name": "find", "input": {"order": 7}}]}
INSPECT = {"tool_calls": [{"function": "find", "arguments": {"order": 7}}]}


@pytest.mark.parametrize("fields", [OPENAI, ANTHROPIC, INSPECT])
def test_each_tool_s_way_of_writing_a_call_is_read(fields):
    transcript = [{"role": "user", "content": "Where?"}, {"role": "assistant", **fields}]
    asked, answered = messages_in(transcript)
    assert (asked.content, answered.content) == ("Where?", "")
    assert calls_in(transcript) == list(answered.tool_calls) == [Call("find", {"order": 7})]
