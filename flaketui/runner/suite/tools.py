"""A tool as a suite declares it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.runner.suite.checks import schema_validator
from flaketui.runner.suite.exchange import Tool
from flaketui.runner.suite.user_code import FunctionName
from flaketui.store.toml.toml_file import TABLE, TEXT, TEXTS, Kind

TOOL_KINDS = {
    "description": TEXT,
    "parameters": TABLE,
    "function": TEXT,
    "result": Kind(Any, "any value"),
    "ignore": TEXTS,
    "changes_state": Kind(bool, "true or false"),
}
_OTHER_SOURCES = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")


def refuse_undeclared(tool: Tool, parameters: Iterable[str]) -> None:
    """The model is not told of such a parameter, so a check on it could only fail."""
    declared = tool.parameters["properties"]
    if not any(map(tool.parameters.get, _OTHER_SOURCES)):
        for name in parameters:
            if name not in declared:
                fix = did_you_mean(name, declared, "Add it to the tool's parameters.")
                raise FlaketuiError(f'{tool.name} has no parameter "{name}"', fix)


def declared_tool(name: str, fields: Mapping[str, Any]) -> Tool:
    if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        fix = "Use up to 64 letters, digits, underscores and hyphens."
        raise FlaketuiError("models do not take this as a tool's name", fix)
    if "function" in fields:
        FunctionName.parse(fields["function"])
        if "result" in fields:
            raise FlaketuiError("it has both function and result", "Keep one of the two.")
    schema = {"type": "object", "properties": {}} | fields.get("parameters", {})
    known = schema_validator({}).VALIDATORS.keys() | {"title", "description", "definitions"}
    strange = [key for key in schema if key not in known and not key.startswith("$")]
    if schema["type"] != "object" or (strange and not schema["properties"]):
        fix = 'Write { properties = { order = { type = "integer" } }, required = ["order"] }.'
        raise FlaketuiError("parameters is not the JSON Schema of an object", fix)
    validator = schema_validator(schema)
    for ignored in fields.get("ignore", ()):
        if ignored not in schema["properties"]:
            raise FlaketuiError(f'it has no parameter "{ignored}" to ignore', "Correct the name.")

    def fault_in(arguments: dict[str, Any]) -> str | None:
        try:
            return next((error.message for error in validator.iter_errors(arguments)), None)
        except Exception:  # noqa: BLE001 - a $ref that leads nowhere is not the model's mistake
            return None

    return Tool(name, fault_in, **{**fields, "parameters": schema})
