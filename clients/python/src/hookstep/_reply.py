"""Reading a reply into its result, or into the error that it stands for."""

import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx

from hookstep._errors import ApiError, BulkError, NoReplyError

BEFORE_SENDING = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


def read(response: httpx.Response) -> Any:
    status = response.status_code
    media_type = response.headers.get("Content-Type", "").partition(";")[0].strip()
    if status == 204:
        return None
    if response.is_success and media_type == "text/plain":
        return response.text
    body = None
    # Python's error would carry the whole body.
    with suppress(ValueError):
        body = response.json()
    match body:
        case dict() if response.is_success:
            return body
        case {"data": list(results)} if status == 422:
            raise BulkError(results)
        case {"code": code, "title": str(title), "detail": str(detail)}:
            raise ApiError(status, code, title, detail, _retry_after_seconds(response))
    detail = "the reply is not Hookstep's; check the URL, and any proxy on the way"
    title = httpx.codes.get_reason_phrase(status)
    raise ApiError(status, "unexpected_reply", title, detail, _retry_after_seconds(response))


def no_reply(error: httpx.RequestError) -> NoReplyError:
    return NoReplyError(type(error).__name__, not isinstance(error, BEFORE_SENDING))


def _retry_after_seconds(response: httpx.Response) -> float | None:
    value = response.headers.get("Retry-After", "")
    if value.isdecimal():
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0, mktime_tz(date) - time.time())
    return None
