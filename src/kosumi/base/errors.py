"""The errors that bad input raises. Each message is one line that names the cause."""


class KosumiError(Exception):
    """Something is wrong with the input. Nothing was changed."""


class IllegalMoveError(KosumiError):
    """The rules forbid the move."""


class RecordError(KosumiError):
    """A game record cannot be used."""


class ModelError(KosumiError):
    """A model file is missing, damaged or too new."""
