"""A typed client for Hookstep's API, and verification of its deliveries."""

from hookstep import models
from hookstep._client import AsyncHookstep, Hookstep
from hookstep._errors import (
    ApiError,
    BulkError,
    CallError,
    DamagedError,
    HookstepError,
    NoReplyError,
    VerificationError,
)
from hookstep._verify import DeliveredEvent, verify, verify_signature

__all__ = [
    "ApiError",
    "AsyncHookstep",
    "BulkError",
    "CallError",
    "DamagedError",
    "DeliveredEvent",
    "Hookstep",
    "HookstepError",
    "NoReplyError",
    "VerificationError",
    "models",
    "verify",
    "verify_signature",
]
