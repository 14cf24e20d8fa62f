from typing import Annotated, Literal

import msgspec
import pytest

from kosumi.base.validation import InvalidValueError, validate


class Query(msgspec.Struct, rename="camel", forbid_unknown_fields=True):
    id: str
    max_visits: Annotated[int, msgspec.Meta(ge=1)] | None = None
    komi: Annotated[float, msgspec.Meta(ge=-400, le=400)] = 7.5
    moves: list[tuple[Literal["B", "W"], str]] = []


def test_good_data_becomes_the_type():
    data = {"id": "a", "komi": 6, "moves": [["B", "D4"]]}
    assert validate(data, Query) == Query("a", None, 6.0, [("B", "D4")])


@pytest.mark.parametrize(
    ("data", "message", "field"),
    [
        ({"maxVisits": "3"}, "maxVisits must be a whole number, not text", "maxVisits"),
        ({"maxVisits": 1.5}, "maxVisits must be a whole number, not a decimal number", "maxVisits"),
        ({"maxVisits": 0}, "maxVisits must be at least 1", "maxVisits"),
        ({"komi": True}, "komi must be a number, not true or false", "komi"),
        ({"komi": 1e308}, "komi must be at most 400", "komi"),
        ({"komi": float("nan")}, "komi must be at least -400", "komi"),
        ({"komi": 10**400}, "komi is not valid: number out of range", "komi"),
        ({"moves": [["<", "D4"]]}, "moves[0][0] cannot be '<'", "moves"),
        ({"moves": [["B"]]}, "moves[0] must have a length of 2, got 1", "moves"),
        ({"colour": "B"}, "colour is not a known field", "colour"),
    ],
)
def test_an_error_names_the_place_and_the_cause(data, message, field):
    with pytest.raises(InvalidValueError) as caught:
        validate({"id": "a"} | data, Query)
    assert (str(caught.value), caught.value.field) == (message, field)


def test_the_data_as_a_whole_can_be_named():
    with pytest.raises(InvalidValueError, match=r"^id is missing$"):
        validate({}, Query)
    with pytest.raises(InvalidValueError, match=r"^a query must be a table of .*, not a list$"):
        validate([], Query, "a query")
