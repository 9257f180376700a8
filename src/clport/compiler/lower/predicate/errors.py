"""What stops the predication of one function. `planning/predication.py` decides what follows from it."""

from clport.compiler.edits import Conflict, after
from clport.syntax.tree import Node


class UnsupportedFlowError(Exception):
    """The function has control flow that no edit can predicate."""

    def __init__(self, message: str, node: Node) -> None:
        super().__init__(message)
        self.message = message
        self.offset = node.first.shown_at


class ConflictError(Exception):
    """The function's builds would need different edits."""

    def __init__(self, conflict: Conflict) -> None:
        super().__init__(conflict.message)
        self.conflict = conflict


def differing(what: str, first: Node, last: Node) -> ConflictError:
    """Returns the error for the code from `first` to `last`, which has to change."""
    message = f"{what} that has to change differs among builds"
    return ConflictError(Conflict(message, first.first.site, after(last).offset))


def hidden_exchange(node: Node) -> ConflictError:
    site = node.first.site
    return ConflictError(Conflict("an exchange is inside a macro of the host's", site, site, is_hosts=True))
