"""The JSON messages between the page and the server.

The page sends requests of the form {"do": NAME, ...}. Each calls the method `do_NAME`, with the
other fields as its arguments. The server sends objects whose keys name what they carry, such as
"view" or "error". The page ships with the server, so this protocol is private and may change.
"""

import inspect
import json
from typing import Any

from kosumi.base.errors import KosumiError
from kosumi.base.validation import validate

# In bytes. A game with a long comment on every move takes about a tenth of this.
LARGEST_UPLOAD = 8 * 2**20

Message = dict[str, Any]


def dispatch(text: str, *handlers: object) -> None:
    """Carry out a request, using the first of `handlers` that has a method for it.

    The arguments are validated against the method's annotations. A bad request raises
    `KosumiError` and changes nothing.
    """
    try:
        fields = json.loads(text)
        name = f"do_{fields.pop('do')}"
        method = next(getattr(handler, name) for handler in handlers if hasattr(handler, name))
        signature = inspect.signature(method)
        signature.bind(**fields)
    except (ValueError, TypeError, KeyError, AttributeError, StopIteration, RecursionError):
        raise KosumiError("the page sent a request that does not apply here") from None
    parameters = signature.parameters
    method(**{key: validate(fields[key], parameters[key].annotation, key) for key in fields})
