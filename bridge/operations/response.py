"""The answer to a request."""

from dataclasses import dataclass, field
from typing import Any

from cron.errors import ErrorCode

Data = dict[str, Any]


@dataclass(frozen=True, slots=True)
class Response:
    data: Data = field(default_factory=dict)
    error: str | None = None
    code: ErrorCode = "failed"
    """Of the error, if there is one."""

    def to_json(self, request_body: object = None) -> Data:
        """It repeats the request's `transaction`."""
        payload: Data = {"status": "ok", "data": self.data}
        if self.error is not None:
            payload |= {"status": "error", "error": self.error, "code": self.code}
        if isinstance(request_body, dict) and "transaction" in request_body:
            payload["transaction"] = request_body["transaction"]
        return payload

    @classmethod
    def from_json(cls, payload: Data) -> "Response":
        return cls(payload["data"], payload.get("error"), payload.get("code", "failed"))


def failure(code: ErrorCode, error: str) -> Response:
    return Response(error=error, code=code)
