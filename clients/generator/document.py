"""Reads the OpenAPI document into named types, and the methods that a client has."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

Json = dict[str, Any]

SCHEMAS = "#/components/schemas/"
PRIMITIVES = ("string", "integer", "number", "boolean")
FEED = "list_events"


@dataclass(frozen=True)
class Parameter:
    name: str
    place: str
    schema: Json
    required: bool
    description: str

    @property
    def argument(self) -> str:
        return self.name.lower().removeprefix("x-").replace("-", "_")


@dataclass(frozen=True)
class Method:
    name: str
    kind: Literal["call", "iterate", "follow"]
    description: str
    verb: str
    path: str
    parameters: list[Parameter]
    body: Json | None
    needs_body: bool
    results: list[Json]
    """The alternatives for what it returns or yields. Empty if the reply has no body."""

    def at(self, *places: str) -> list[Parameter]:
        return [parameter for parameter in self.parameters if parameter.place in places]


def read(document: Json) -> tuple[str, list[Method]]:
    """Returns a document that has only the types, and the methods."""
    schemas = document["components"]["schemas"]
    _name_the_items_of_pages(schemas)
    refusal = document["components"]["responses"]["Refusal"]["content"]["application/problem+json"]
    schemas["ProblemCode"] = {"type": "string", "enum": sorted(refusal["examples"])}
    methods = [
        method
        for path, operations in document["paths"].items()
        for verb, operation in operations.items()
        for method in _with_iterators(_method(verb, path, operation, schemas), schemas)
    ]
    types = {name: document[name] for name in ("openapi", "info")}
    types |= {"paths": {}, "components": {"schemas": schemas}}
    return json.dumps(types).replace("Page_", "PageOf"), methods


def type_name(reference: Json) -> str:
    return str(reference["$ref"]).removeprefix(SCHEMAS).replace("Page_", "PageOf")


def _name_the_items_of_pages(schemas: Json) -> None:
    """`Page_Webhook` repeats the schema of `Webhook`, which would make them two types."""
    for name, schema in schemas.items():
        if name.startswith("Page_") and (item := name.removeprefix("Page_")) in schemas:
            schema["properties"]["data"]["items"] = {"$ref": SCHEMAS + item}


def _method(verb: str, path: str, operation: Json, schemas: Json) -> Method:
    name = operation["operationId"]

    def simple(schema: Json, role: str) -> Json:
        """A reference, a primitive or a list of those. Anything else becomes a named type."""
        if "$ref" in schema or schema.get("type") in PRIMITIVES:
            return schema
        if schema.get("type") == "array":
            return {"type": "array", "items": simple(schema["items"], role)}
        title = "".join(word.title() for word in re.split("[-_]", f"{name}_{role}"))
        schemas[title] = schema
        return {"$ref": SCHEMAS + title}

    parameters = [
        Parameter(
            each["name"],
            each["in"],
            # A header is text, but callers have an organisation's id as a number.
            {"type": "id"} if each["name"] == "X-Org-Id" else simple(each["schema"], each["name"]),
            each.get("required", False),
            each.get("description", ""),
        )
        for each in operation.get("parameters", [])
    ]
    body = operation.get("requestBody")
    return Method(
        name=name,
        kind="call",
        description=f"{operation['summary']}.\n\n{operation.get('description', '')}".strip(),
        verb=verb.upper(),
        path=path,
        parameters=parameters,
        body=simple(body["content"]["application/json"]["schema"], "body") if body else None,
        needs_body=bool(body and body.get("required")),
        results=[
            simple(content.get("schema", {}), "reply")
            for status, reply in operation["responses"].items()
            if status.startswith("2")
            for content in reply.get("content", {}).values()
        ],
    )


def _with_iterators(method: Method, schemas: Json) -> Iterator[Method]:
    yield method
    if not any(parameter.name == "cursor" for parameter in method.at("query")):
        return
    subject = method.name.removeprefix("list_")
    page = schemas[method.results[0]["$ref"].removeprefix(SCHEMAS)]
    parameters = [parameter for parameter in method.parameters if parameter.name != "wait"]
    yield replace(
        method,
        name=f"iter_{subject}",
        kind="iterate",
        description=f"{method.description.splitlines()[0][:-1]}, item by item over all pages.",
        parameters=parameters,
        results=[page["properties"]["data"]["items"]],
    )
    if method.name == FEED:
        yield replace(
            method,
            name=f"follow_{subject}",
            kind="follow",
            description="Follow the feed, page by page and without end.\n\n"
            "Handle a page's `data`, then store its `next_cursor` to start from next time.",
            parameters=parameters,
        )
