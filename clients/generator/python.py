"""The generated files of the Python client."""

import subprocess
import textwrap

from generator.document import Json, Method, type_name

PRIMITIVES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "id": "int | str",
}

MODELS = """datamodel-codegen --input-file-type openapi --output-model-type typing.TypedDict
    --target-python-version 3.11 --ignore-pyproject --disable-timestamp --no-formatters
    --disable-future-imports --no-use-closed-typed-dict --enum-field-as-literal all
    --strict-nullable --use-schema-description --use-field-description
    --use-single-line-docstring"""

OPERATIONS = '''"""One method for each operation of the API, plain and async."""

from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, Generator
from typing import Any, TypeVar

from hookstep import models
from hookstep._call import Call

T = TypeVar("T")
'''

CLASS = """
class {Async}Operations(ABC):
    @abstractmethod
    {async_}def _call(self, call: Call[T]) -> T: ...

    @abstractmethod
    def _iterate(self, call: Call[Any]) -> {iterator}: ...

    @abstractmethod
    def _follow(self, call: Call[Any]) -> {iterator}: ...
"""


def models(types: str) -> str:
    code = subprocess.check_output(MODELS.split(), input=types, encoding="utf-8")
    code = code[code.index("from typing") :]
    code = _ruff(code, "check", "--select", "I", "--fix-only", "--quiet")
    return _format(f'"""The bodies of the API\'s requests and replies."""\n\n{code}')


def operations(methods: list[Method]) -> str:
    code = OPERATIONS
    for is_async in (False, True):
        code += CLASS.format(
            Async="Async" * is_async, async_="async " * is_async, iterator=_yields("Any", is_async)
        )
        code += "".join(textwrap.indent(_method(each, is_async), "    ") for each in methods)
    return _format(code)


def _method(method: Method, is_async: bool) -> str:
    arguments = ["self", *(f"{each.argument}: {_type(each.schema)}" for each in method.at("path"))]
    call = [repr(method.verb), repr(method.path)]
    if method.body:
        arguments.append(_argument("body", method.body, method.needs_body))
        call.append("body=body")
    if named := method.at("query", "header"):
        arguments += [
            "*",
            *(_argument(each.argument, each.schema, each.required) for each in named),
        ]
    for field, place in (("segments", "path"), ("query", "query"), ("headers", "header")):
        if pairs := [f"{each.name!r}: {each.argument}" for each in method.at(place)]:
            call.append(f"{field}={{{', '.join(pairs)}}}")

    result = " | ".join(map(_type, method.results)) or "None"
    awaits = is_async and method.kind == "call"
    if method.kind != "call":
        result = _yields(result, is_async)
    description = method.description + "\n" * ("\n" in method.description)
    return (
        f"\n{'async ' * awaits}def {method.name}({', '.join(arguments)}) -> {result}:\n"
        + textwrap.indent(f'"""{description}"""\n', "    ")
        + f"    {'return ' * bool(method.results)}{'await ' * awaits}"
        + f"self._{method.kind}(Call({', '.join(call)}))\n"
    )


def _argument(name: str, schema: Json, required: bool) -> str:
    return f"{name}: {_type(schema)}{'' if required else ' | None = None'}"


def _yields(item: str, is_async: bool) -> str:
    return f"AsyncGenerator[{item}, None]" if is_async else f"Generator[{item}, None, None]"


def _type(schema: Json) -> str:
    if "$ref" in schema:
        return f"models.{type_name(schema)}"
    if schema["type"] == "array":
        return f"list[{_type(schema['items'])}]"
    return PRIMITIVES[schema["type"]]


def _format(code: str) -> str:
    """The document's descriptions keep their own line breaks, so some lines are long."""
    return _ruff(f"# ruff: noqa: E501\n{code}", "format", "--line-length", "100")


def _ruff(code: str, *arguments: str) -> str:
    command = ["ruff", *arguments, "--isolated", "-"]
    return subprocess.check_output(command, input=code, encoding="utf-8")
