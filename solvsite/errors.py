"""The one exception that means "the user can fix this"."""


class SolvsiteError(ValueError):
    """Bad input or options. The message names the file, the cause and the remedy."""
