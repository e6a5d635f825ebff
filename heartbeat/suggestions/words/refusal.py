"""Why a sentence gives no rule."""

from cron.errors import CodedError


class NoRule(CodedError):
    """Its text is a reason or a question for the owner."""

    def __init__(self, message: str) -> None:
        super().__init__(message)
        self.code = "refused"


class OtherLanguage(NoRule):
    """It has words that no list has, and may be understood once it is in English."""
