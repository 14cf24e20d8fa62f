"""What a network can do."""

from typing import NamedTuple


class Capabilities(NamedTuple):
    """Which outputs a network has, besides the policy that every network has."""

    has_value: bool
    has_lead: bool
    has_ownership: bool
