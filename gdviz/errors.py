"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input. The message says what is wrong and what would work."""
