"""Whether a failed call is tried again, and after how long. There is no I/O here."""

import math
import random
from collections.abc import Callable

import httpx

from hookstep._errors import ApiError, BulkError, CallError, NoReplyError

FIRST_WAIT_SECONDS = 0.5
LONGEST_BACKOFF_SECONDS = 8
LONGEST_RETRY_AFTER_SECONDS = 60
LONGEST_RETRY_AFTER_WHEN_ENDLESS_SECONDS = 24 * 3600

OnRetry = Callable[[CallError, float], object]


class Retries:
    """Those of one call. `allowed` may be infinite."""

    def __init__(self, request: httpx.Request, allowed: float, on_retry: OnRetry | None) -> None:
        self._key = request.headers.get("Idempotency-Key")
        self._is_repeatable = request.method == "GET" or self._key is not None
        self._left = allowed
        self._backoff = FIRST_WAIT_SECONDS
        self._on_retry = on_retry

    def wait_after(self, error: CallError) -> float:
        """Returns the seconds until the next try, or raises `error` if there is to be none."""
        error.idempotency_key = self._key
        asked = (error.retry_after_seconds or 0) if isinstance(error, ApiError) else 0
        longest = LONGEST_RETRY_AFTER_SECONDS
        if math.isinf(self._left):
            longest = LONGEST_RETRY_AFTER_WHEN_ENDLESS_SECONDS
        if self._left < 1 or asked > longest or not self._may_pass(error):
            raise error
        seconds = max(asked, self._backoff * random.uniform(0.5, 1))
        self._left -= 1
        self._backoff = min(self._backoff * 2, LONGEST_BACKOFF_SECONDS)
        if self._on_retry:
            self._on_retry(error, seconds)
        return seconds

    def _may_pass(self, error: CallError) -> bool:
        """A call that is not repeatable goes again only if it is known to have done nothing."""
        match error:
            case NoReplyError(may_have_arrived=False) | ApiError(status=408 | 429):
                return True
            case NoReplyError() | ApiError(status=502 | 503 | 504):
                return self._is_repeatable
            case ApiError(code="conflict"):
                # An earlier try is still under way.
                return error.detail.startswith("Idempotency-Key:")
            case BulkError():
                # In any other case the server remembers the reply, and a repeat would only get it.
                statuses = [problem["status"] for problem in error.refused.values()]
                return 503 in statuses or statuses.count(429) == len(error.results)
        return False
