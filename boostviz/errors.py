"""The one error that boostviz raises on purpose."""


class BoostvizError(Exception):
    """A mistake that the user can mend. The message is one line: file, cause and remedy."""
