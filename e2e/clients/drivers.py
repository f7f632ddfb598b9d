"""The three installed clients behind one face, with Python's names, so that a test runs on all."""

import json
import math
import re
import ssl
from contextlib import contextmanager
from functools import partial

import httpx
import pytest

ITERATORS = ("iter_", "follow_")
# Loading the usual authorities would take most of each test's time.
TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)

once_a_language = pytest.mark.parametrize("language", ["typescript", "python"], indirect=True)
"""For a test of code that Python's two clients share."""


class Failure(Exception):
    """What a client raised. Both languages' errors for a wrong argument are named `Misuse`."""

    def __init__(self, name, message, fields):
        super().__init__(message)
        self.name = "Misuse" if name in ("TypeError", "ValueError") else name
        vars(self).update(fields)


class Client:
    def __init__(self, invoke):
        self._invoke = invoke

    def __getattr__(self, method):
        return partial(self._invoke, method)


class Python:
    def __init__(self, package, stack):
        self.package, self.stack = package, stack
        self.retried = []
        """The names of the errors that `on_retry` got."""

    def connect(self, url, key, **options):
        with self._failures():
            client = self._open(url, key, on_retry=self._on_retry, **options)
        return Client(partial(self._invoke, client))

    def run(self, function, *arguments, **options):
        with self._failures():
            return getattr(self.package, function)(*arguments, **options)

    def _on_retry(self, error, _seconds):
        self.retried.append(type(error).__name__)

    def _open(self, *arguments, **options):
        http = self.stack.enter_context(httpx.Client(verify=TLS))
        return self.package.Hookstep(*arguments, http=http, **options)

    def _invoke(self, client, method, /, *arguments, **options):
        with self._failures():
            result = getattr(client, method)(*arguments, **options)
            return self._items(result) if method.startswith(ITERATORS) else self._finish(result)

    def _finish(self, result):
        return result

    def _items(self, iterator):
        with self._failures():
            yield from iterator

    @contextmanager
    def _failures(self):
        try:
            yield
        except (self.package.HookstepError, TypeError, ValueError) as error:
            raise Failure(type(error).__name__, str(error), vars(error)) from error


class AsyncPython(Python):
    def __init__(self, package, stack, portal):
        super().__init__(package, stack)
        self.portal = portal

    def _open(self, *arguments, **options):
        http = httpx.AsyncClient(verify=TLS)
        self.stack.enter_context(self.portal.wrap_async_context_manager(http))
        return self.package.AsyncHookstep(*arguments, http=http, **options)

    def _finish(self, result):
        return self.portal.call(lambda: result)

    def _items(self, iterator):
        with self._failures():
            while (item := self._finish(anext(iterator, None))) is not None:
                yield item


class TypeScript:
    """Speaks to `driver.js`."""

    def __init__(self, node):
        self.node = node
        self.retried = []

    def connect(self, url, key, **options):
        return Client(partial(self._invoke, self._ask("connect", url, key, _options(options))))

    def run(self, function, *arguments, **options):
        return self._ask("run", _camel(function), [*arguments, _options(options)])

    def _invoke(self, client, method, /, *arguments, **options):
        arguments = [*arguments, _options(options)] if options else arguments
        if method.startswith(ITERATORS):
            return self._items(self._ask("open", client, _camel(method), arguments))
        return self._ask("call", client, _camel(method), arguments)

    def _items(self, iterator):
        while not (step := self._ask("next", iterator))["done"]:
            yield step["value"]

    def _ask(self, *command):
        print(json.dumps(_encode(command)), file=self.node.stdin, flush=True)
        while "retried" in (reply := json.loads(self.node.stdout.readline(), object_hook=_decode)):
            self.retried.append(reply["retried"]["name"])
        if error := reply.get("error"):
            name, message = error.pop("name"), error.pop("message")
            raise Failure(name, message, {_snake(field): error[field] for field in error})
        return reply.get("result")


def _encode(value):
    match value:
        case int() if abs(value) >= 2**53:
            return {"$bigint": str(value)}
        case float() if math.isnan(value):
            return {"$nan": True}
        case bytes():
            return {"$bytes": value.hex()}
        case dict():
            return {name: _encode(member) for name, member in value.items()}
        case list() | tuple():
            return [_encode(item) for item in value]
    return value


def _decode(value):
    if "$bigint" in value:
        return int(value["$bigint"])
    return dict(value["$map"]) if "$map" in value else value


def _options(options):
    return {_camel(name): value for name, value in options.items()}


def _camel(name):
    return re.sub("_(.)", lambda match: match[1].upper(), name)


def _snake(name):
    return re.sub("[A-Z]", lambda match: f"_{match[0].lower()}", name)
