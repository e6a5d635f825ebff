"""What can go wrong in an expression or a template. Importing this does not load Jinja."""


class ExpressionError(Exception):
    """Its text is a phrase for the user, such as "it divides by zero"."""
