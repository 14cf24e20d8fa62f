"""Random numbers for kernels, from the SplitMix64 generator. Its state is a one-item array."""

import numpy as np

from kosumi.jit.kernels import Array, inline, signed

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


def new_rng(*seed: int) -> Array:
    """Return a generator's state, uint64[1], seeded by any whole numbers."""
    return np.random.SeedSequence([part % 2**64 for part in seed]).generate_state(1, np.uint64)


@inline
def mix_bits(number: int) -> int:
    """Hash a 64-bit number. No two numbers have the same hash."""
    bits = np.uint64(number)
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    return signed(bits ^ (bits >> np.uint64(31)))


@inline
def _bits(rng: Array) -> int:
    rng[0] += _STEP
    return mix_bits(rng[0])


@inline
def random_below(rng: Array, limit: int) -> int:
    """Draw a whole number from 0 to `limit` - 1. The limit must be under 2**31."""
    return ((_bits(rng) & 0xFFFFFFFF) * limit) >> 32


@inline
def random_fraction(rng: Array) -> float:
    """Draw a number from 0 up to, but not including, 1."""
    return (_bits(rng) & (2**53 - 1)) / 2**53
