"""The generated files of the TypeScript client."""

import re
import subprocess
from textwrap import indent

from generator.document import Json, Method, type_name

PRIMITIVES = {
    "string": "string",
    "integer": "number",
    "number": "number",
    "boolean": "boolean",
    "id": "number | string",
}

MODELS = """openapi-typescript --root-types --root-types-no-schema-prefix --root-types-keep-casing
    --default-non-nullable=false --empty-objects-unknown"""

OPERATIONS = """import type { Call, CallOptions } from "./call.js";
import type * as models from "./models.js";

/** One method for each operation of the API. */
export abstract class Operations {
  protected abstract call<T>(call: Call): Promise<T>;
  protected abstract iterate<T>(call: Call): AsyncGenerator<T, void>;
  protected abstract follow<T>(call: Call): AsyncGenerator<T, void>;
"""


def models(types: str) -> str:
    code = subprocess.check_output(MODELS.split(), input=types, encoding="utf-8")
    return code[code.index("export interface components") :]


def operations(methods: list[Method]) -> str:
    return OPERATIONS + "".join(indent(f"\n{_method(each)}", "  ") for each in methods) + "}\n"


def _method(method: Method) -> str:
    arguments = [f"{_camel(each.argument)}: {_type(each.schema)}" for each in method.at("path")]
    call = [f'method: "{method.verb}"', f'path: "{method.path}"']
    if method.body:
        arguments.append(f"body{'' if method.needs_body else '?'}: {_type(method.body)}")
        call.append("body")
    for field, place in (("segments", "path"), ("query", "query"), ("headers", "header")):
        if pairs := [_member(each.name, _camel(each.argument)) for each in method.at(place)]:
            call.append(f"{field}: {{ {', '.join(pairs)} }}")
    call.append("options")

    if named := method.at("query", "header"):
        names = ", ".join(_camel(each.argument) for each in named)
        members = "".join(
            _comment(each.description)
            + f"{_camel(each.argument)}{'' if each.required else '?'}: {_type(each.schema)};\n"
            for each in named
        )
        default = "" if any(each.required for each in named) else " = {}"
        shape = f"CallOptions & {{\n{indent(members, '  ')}}}"
        arguments.append(f"{{ {names}, ...options }}: {shape}{default}")
    else:
        arguments.append("options: CallOptions = {}")

    result = " | ".join(map(_type, method.results)) or "void"
    result = f"Promise<{result}>" if method.kind == "call" else f"AsyncGenerator<{result}, void>"
    return (
        f"{_comment(method.description)}{_camel(method.name)}(\n{_lines(arguments)}): {result} {{\n"
        + indent(f"return this.{method.kind}({{\n{_lines(call)}}});\n", "  ")
        + "}\n"
    )


def _lines(items: list[str]) -> str:
    return indent("".join(f"{item},\n" for item in items), "  ")


def _member(name: str, value: str) -> str:
    if name == value:
        return name
    return f"{name}: {value}" if name.isidentifier() else f'"{name}": {value}'


def _comment(text: str) -> str:
    lines = text.replace("*/", r"*\/").splitlines()
    if len(lines) < 2:
        return "".join(f"/** {line} */\n" for line in lines)
    return "/**\n" + "".join(f" * {line}".rstrip() + "\n" for line in lines) + " */\n"


def _camel(name: str) -> str:
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def _type(schema: Json) -> str:
    if "$ref" in schema:
        return f"models.{type_name(schema)}"
    if schema["type"] == "array":
        return f"{_type(schema['items'])}[]"
    return PRIMITIVES[schema["type"]]
