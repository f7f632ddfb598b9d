"""Writes the generated parts of both clients.

The types come from openapi-typescript and datamodel-code-generator. This package adds one method
for each operation, which only describes the request and hands it to the client.
"""
