"""The catalog as an OpenAPI document, read by a validator and by a generator."""

import json
import subprocess

import jsonschema_rs
import pytest

from harness.server import LOOPBACK, REPOSITORY, serving

TOOLS = REPOSITORY / "e2e" / "node_modules" / ".bin"
TREE = {
    "$id": "urn:example:tree",
    "type": "object",
    "required": ["title"],
    "properties": {
        "id": {"const": {"$ref": "no reference"}},
        "title": {"type": "string"},
        "owner": {"$ref": "#person", "nullable": True},
        "children": {"type": "array", "items": {"$ref": "#"}},
        "alias": {"$ref": "#/properties/title"},
        "note": {"type": "string", "contentSchema": {"$ref": "#/$defs/a%20person"}},
        "keeper": {
            "oneOf": [{"$ref": "#person"}],
            "discriminator": {"propertyName": "age", "mapping": {"1": "#/$defs/a%20person"}},
        },
    },
    "$defs": {
        "a person": {
            "$anchor": "person",
            "type": "object",
            "required": ["age"],
            "properties": {"age": {"type": "integer"}},
        }
    },
}
OLD = {
    "$schema": "http://json-schema.org/draft-04/schema#",
    "type": "array",
    "items": [
        {"type": "number", "minimum": 0, "exclusiveMinimum": True},
        {"$ref": "#/definitions/pair", "type": "null"},
    ],
    "additionalItems": False,
    "definitions": {"pair": {"type": "object", "dependencies": {"a": ["b"]}}},
}
# Each type's schema, data that fits it, and data that does not.
TYPES = {
    "tree.grown": (
        TREE,
        {"title": "a", "owner": None, "children": [{"title": "b", "owner": {"age": 3}}]},
        [{"title": "a", "children": [{}]}, {"title": "a", "owner": {}}, {"title": "a", "alias": 1}],
    ),
    "old": (OLD, [1, {"a": 1, "b": 2}], [[0], [1, {"a": 1}], [1, {}, 2]]),
    "free": (None, "anything", []),
}


def fill_catalog(server):
    for name, (schema, example, _) in TYPES.items():
        server.put(f"/v1/event-types/{name}", schema=schema, example=example)
    return server.get("/v1/catalog/openapi.json")


@pytest.mark.parametrize("payload", ["full", "thin", "data", "cloudevents"])
def test_real_deliveries_and_the_examples_fit_the_document(tmp_path, receiver, payload):
    defaults = json.dumps({"payload": payload})
    with serving(["serve", *LOOPBACK], tmp_path, HOOKSTEP_WEBHOOK_DEFAULTS=defaults) as server:
        document = fill_catalog(server)
        server.post("/v1/webhooks", url=receiver.url, events=["*"])

        for name, (_, data, misfits) in TYPES.items():
            server.post("/v1/events", type=name, object={"type": "t", "id": "1"}, data=data)
            delivery = receiver.next_delivery()
            body = json.loads(delivery.body)
            described = document["webhooks"][name]["post"]["requestBody"]["content"]
            content = described[delivery.headers["content-type"]]
            schema = content["schema"] | {"components": document["components"]}
            validator = jsonschema_rs.Draft202012Validator(schema)
            validator.validate(body)
            component = content["examples"]["example"]["$ref"].rsplit("/", 1)[1]
            validator.validate(document["components"]["examples"][component]["value"])
            if payload != "data":
                members = document["components"]["schemas"][component]["properties"]
                assert set(body) <= set(members)
                assert not validator.is_valid(body | {"type": "another"})
            for misfit in misfits if payload != "thin" else []:
                wrong = misfit if payload == "data" else body | {"data": misfit}
                assert not validator.is_valid(wrong), misfit


def test_a_generator_makes_a_receivers_types_from_it(server, tmp_path):
    (tmp_path / "webhooks.json").write_text(json.dumps(fill_catalog(server)))
    (tmp_path / "receiver.ts").write_text("""
        import type { webhooks } from "./webhooks.js";
        type Bodies = webhooks[keyof webhooks]["post"]["requestBody"]["content"];
        export function age(event: Bodies["application/json"]): number | undefined {
          if (event.type !== "tree.grown") return event.sequence;
          // @ts-expect-error: a title is text.
          event.data.title.toFixed();
          return event.data.children?.[0].owner?.age;
        }
    """)

    for tool, *arguments in [
        ["openapi-typescript", "webhooks.json", "--output", "webhooks.d.ts"],
        ["tsc", "--strict", "--noEmit", "--lib", "es5", "receiver.ts"],
    ]:
        subprocess.run([TOOLS / tool, *arguments], cwd=tmp_path, check=True)
