"""What the client raises. It adds no key, secret or body to what the server says."""

from typing import Literal, cast

from hookstep.models import BulkResult, Problem, ProblemCode


class HookstepError(Exception):
    """The base of all errors here."""

    def __reduce__(self) -> tuple[object, ...]:
        # Task queues pickle errors, and the default would call `__init__` with only the message.
        return type(self).__new__, (type(self), *self.args), vars(self)


class CallError(HookstepError):
    """A call failed, after any retries."""

    idempotency_key: str | None = None
    """The key that a POST had. Repeat the call with it, and it takes effect at most once."""


class ApiError(CallError):
    """The server refused the call. Branch on `code`, and show `detail` to a person."""

    def __init__(
        self,
        status: int,
        code: ProblemCode | Literal["unexpected_reply"],
        title: str,
        detail: str,
        retry_after_seconds: float | None = None,
    ) -> None:
        super().__init__(f"{status} {code}: {detail}")
        self.status = status
        self.code = code
        """`unexpected_reply` if the reply is not Hookstep's, such as a proxy's error page."""
        self.title = title
        self.detail = detail
        self.retry_after_seconds = retry_after_seconds


class NoReplyError(CallError):
    """The connection failed or timed out."""

    def __init__(self, cause: str, may_have_arrived: bool) -> None:
        super().__init__(f"no reply from the server: {cause}")
        self.may_have_arrived = may_have_arrived


class BulkError(CallError):
    """Some events of a bulk were refused. The others are stored."""

    def __init__(self, results: list[BulkResult]) -> None:
        self.results = results
        """For each event, its receipt or its `error`."""
        self.refused = {
            index: cast(Problem, each.get("error"))
            for index, each in enumerate(results)
            if "error" in each
        }
        """The problems, by the index of their event."""
        super().__init__(f"{len(self.refused)} of {len(results)} events were refused")


class DamagedError(HookstepError):
    """A list has ended, and lacked rows that the server cannot read."""

    def __init__(self, rows: list[str]) -> None:
        super().__init__(f"the list lacks damaged rows: {', '.join(rows)}")
        self.rows = rows


class VerificationError(HookstepError):
    """A delivery is not genuine, or not fresh. Answer it with 400."""
