"""Defines the error for an invalid option, wherever it is given."""


class OptionError(ValueError):
    """An option has a value that it cannot take."""
