"""A tool as a suite declares it."""

import re
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta

from flaketui.fileio.schema import convert
from flaketui.model.errors import FlaketuiError, did_you_mean
from flaketui.model.schema import Table
from flaketui.runner.suite.exchange import Tool
from flaketui.runner.suite.json_schema import schema_validator
from flaketui.runner.suite.user_code import FunctionName

_Tables = Annotated[
    dict[str, Table], Meta(description="a table of tools; in TOML, each starts with [tools.NAME]")
]
# With any of these, a schema may allow parameters that are not in its `properties`.
_OTHER_SOURCES = ("additionalProperties", "patternProperties", "allOf", "anyOf", "oneOf", "$ref")


def refuse_undeclared(tool: Tool, parameters: Iterable[str]) -> None:
    """Refuse a check on a parameter that the model is not told of: it could only fail."""
    declared = tool.parameters["properties"]
    if not any(map(tool.parameters.get, _OTHER_SOURCES)):
        for name in parameters:
            if name not in declared:
                fix = did_you_mean(name, declared, "Add it to the tool's parameters.")
                raise FlaketuiError(f'{tool.name} has no parameter "{name}"', fix)


def declared_tools(value: object) -> tuple[Tool, ...]:
    """Return the tools of a suite's [tools]. Raises `SchemaError`."""
    tables: dict[str, Table] = convert(value, _Tables, ("tools",))
    tools = []
    for name, table in tables.items():
        try:
            tools.append(_tool(name, table))
        except FlaketuiError as error:
            raise error.under("tools", name) from error
    return tuple(tools)


def _tool(name: str, table: Table) -> Tool:
    if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        fix = "Use up to 64 letters, digits, underscores and hyphens."
        raise FlaketuiError("models do not take this as a tool's name", fix)
    schema = _object_schema(convert(table.get("parameters", {}), Table, ("parameters",)))
    validator = schema_validator(schema)

    def schema_error(arguments: Table) -> str | None:
        try:
            return next((error.message for error in validator.iter_errors(arguments)), None)
        except Exception:  # noqa: BLE001 - a $ref that leads nowhere is not the model's mistake
            return None

    tool = convert(table | {"parameters": schema}, Tool, name=name, schema_error=schema_error)
    if tool.function:
        FunctionName.parse(tool.function)
        if "result" in table:
            raise FlaketuiError("it has both function and result", "Keep one of the two.")
    for ignored in tool.ignore:
        if ignored not in schema["properties"]:
            raise FlaketuiError(f'it has no parameter "{ignored}" to ignore', "Correct the name.")
    return tool


def _object_schema(parameters: Table) -> Table:
    """Fill in what may be left out. Refuse parameters that were listed outside `properties`."""
    schema: Table = {"type": "object", "properties": {}} | parameters
    keywords = schema_validator({}).VALIDATORS.keys() | {"title", "description", "definitions"}
    unknown = [key for key in schema if key not in keywords and not key.startswith("$")]
    if schema["type"] != "object" or (unknown and not schema["properties"]):
        fix = 'Write { properties = { order = { type = "integer" } }, required = ["order"] }.'
        raise FlaketuiError("parameters is not the JSON Schema of an object", fix)
    return schema
