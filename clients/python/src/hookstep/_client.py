"""The two clients. They differ only in how they wait."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Generator
from typing import Any, Generic, Self, TypeVar, cast

import httpx

from hookstep._call import Call, Server
from hookstep._errors import CallError, DamagedError
from hookstep._operations import AsyncOperations, Operations
from hookstep._reply import no_reply, read
from hookstep._retries import OnRetry, Retries

T = TypeVar("T")
Http = TypeVar("Http", httpx.Client, httpx.AsyncClient)

FEED_WAIT_SECONDS = 25


class _Client(Generic[Http]):
    _new_http: type[Http]

    def __init__(
        self,
        url: str,
        key: str,
        *,
        org_slug: str | None = None,
        org_id: int | str | None = None,
        retries: int = 5,
        timeout_seconds: float = 30,
        on_retry: OnRetry | None = None,
        http: Http | None = None,
    ) -> None:
        """
        Args:
            url: The server's address, with any path prefix.
            key: An API key.
            org_slug: The organisation of calls that name none. Or give `org_id`.
            retries: How often a failed call is tried again.
            timeout_seconds: How long a try may be silent, beyond any `wait`.
            on_retry: Gets each error that is retried, and the seconds until the next try.
            http: Your own httpx client, such as for a proxy or a private CA. You close it.
        """
        self._server = Server(url, key, org_slug, org_id, timeout_seconds)
        self._retries = retries
        self._on_retry = on_retry
        self._owns_http = http is None
        self._http: Http = http or self._new_http()

    def _prepare(self, call: Call[Any], is_endless: bool) -> tuple[httpx.Request, Retries]:
        request = self._server.request(call, self._http)
        # A health check is asked how things are now.
        allowed = self._retries if call.path.startswith("/v1/") else 0
        return request, Retries(request, math.inf if is_endless else allowed, self._on_retry)


class Hookstep(_Client[httpx.Client], Operations):
    """A client that threads may share."""

    _new_http = httpx.Client

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _call(self, call: Call[T], is_endless: bool = False) -> T:
        request, retries = self._prepare(call, is_endless)
        while True:
            try:
                return cast(T, read(self._send(request)))
            except CallError as error:
                seconds = retries.wait_after(error)
            time.sleep(seconds)

    def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            return self._http.send(request, follow_redirects=False)
        except httpx.RequestError as error:
            raise no_reply(error) from error

    def _iterate(self, call: Call[Any]) -> Generator[Any, None, None]:
        damaged = []
        while True:
            page = self._call(call)
            damaged += page.get("damaged", [])
            yield from page["data"]
            if not page["has_more"]:
                break
            call = call.with_query(cursor=page["next_cursor"])
        if damaged:
            raise DamagedError(damaged)

    def _follow(self, call: Call[Any]) -> Generator[Any, None, None]:
        # The first page has only the usual retries, so that a wrong address is soon reported.
        page = self._call(call)
        while True:
            call = call.with_query(cursor=page["next_cursor"], wait=FEED_WAIT_SECONDS)
            yield page
            page = self._call(call, is_endless=True)


class AsyncHookstep(_Client[httpx.AsyncClient], AsyncOperations):
    """A client for asyncio. Cancel a task to end its call."""

    _new_http = httpx.AsyncClient

    async def aclose(self) -> None:
        if self._owns_http:
            await self._http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _call(self, call: Call[T], is_endless: bool = False) -> T:
        request, retries = self._prepare(call, is_endless)
        while True:
            try:
                return cast(T, read(await self._send(request)))
            except CallError as error:
                seconds = retries.wait_after(error)
            await asyncio.sleep(seconds)

    async def _send(self, request: httpx.Request) -> httpx.Response:
        try:
            return await self._http.send(request, follow_redirects=False)
        except httpx.RequestError as error:
            raise no_reply(error) from error

    async def _iterate(self, call: Call[Any]) -> AsyncGenerator[Any, None]:
        damaged = []
        while True:
            page = await self._call(call)
            damaged += page.get("damaged", [])
            for item in page["data"]:
                yield item
            if not page["has_more"]:
                break
            call = call.with_query(cursor=page["next_cursor"])
        if damaged:
            raise DamagedError(damaged)

    async def _follow(self, call: Call[Any]) -> AsyncGenerator[Any, None]:
        page = await self._call(call)
        while True:
            call = call.with_query(cursor=page["next_cursor"], wait=FEED_WAIT_SECONDS)
            yield page
            page = await self._call(call, is_endless=True)
