"""A provider's name to the provider. Only those that need httpx import it."""

from flaketui.model.errors import FlaketuiError
from flaketui.runner.providers import Provider, Surroundings
from flaketui.runner.providers.python import PythonProvider
from flaketui.runner.suite.user_code import FunctionName


async def open_provider(name: str, around: Surroundings) -> Provider:
    vendor, _, model = name.partition("/")
    if vendor.lower() in ("http:", "https:") or name.startswith("${"):
        from flaketui.runner.providers.endpoint import Endpoint

        return Endpoint(name, around)
    if vendor == "openai" and model:
        from flaketui.runner.providers.openai import OpenAI

        return OpenAI(model, around)
    if vendor == "anthropic" and model:
        from flaketui.runner.providers.anthropic import Anthropic

        return Anthropic(model, around)
    try:
        function = FunctionName.parse(name)
    except FlaketuiError as error:
        problem = "this is not module:function, openai/MODEL, anthropic/MODEL or a URL"
        fix = "Write one of those, such as my_app.bot:answer."
        raise FlaketuiError(problem, fix, place=f"provider {name}") from error
    return PythonProvider(function, await around.threads.load(function, "provider"), around)
