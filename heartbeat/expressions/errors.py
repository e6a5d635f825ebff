"""What can go wrong in an expression or a template. Importing this does not load Jinja."""

from datetime import timedelta


class ExpressionError(Exception):
    """Its text is a phrase for the user, such as "it divides by zero"."""


class TooMuchWork(ExpressionError):
    pass


class MissingValue(ExpressionError):
    """It calculates with a value that is not there."""


class WrongKind(ExpressionError):
    """It takes a value for what it is not, such as text for a number."""


class TooLittleHistory(ExpressionError):
    def __init__(self, cause: str, tell_after: timedelta) -> None:
        super().__init__(cause)
        self.tell_after = tell_after
