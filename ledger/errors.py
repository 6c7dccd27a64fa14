"""The errors that a person can act on. Each message names the cause and, where there is one, the remedy."""


class StandfastError(Exception):
    pass


class NotFound(StandfastError):
    pass


class NotAllowed(StandfastError):
    """The request is understood, and cannot be carried out as it stands."""


class Conflict(NotAllowed):
    """What was edited has a newer version than the one that the writer read."""


class LedgerError(StandfastError):
    """The store cannot be read or written."""


class LedgerBusy(LedgerError):
    """Another writer holds the store."""


class LedgerTooNew(LedgerError):
    pass


class Unread(Exception):
    """A session has turns that must be read first, outside the transaction. Its argument is the session's id."""
