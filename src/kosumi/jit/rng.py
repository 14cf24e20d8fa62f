"""Random numbers for kernels: SplitMix64, with its state in a one-item array."""

import numpy as np

from kosumi.jit.kernels import Array, inline, signed

_STEP = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MIX = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MIX = np.uint64(0x94D049BB133111EB)


def new_rng(*seed: int) -> Array:
    """A generator's state, uint64[1]. Any whole numbers make a seed."""
    return np.random.SeedSequence([part % 2**64 for part in seed]).generate_state(1, np.uint64)


@inline
def mix_bits(number: int) -> int:
    """Mix the 64 bits of `number`, one to one."""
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
    """A whole number from 0 to `limit` - 1, for a limit under 2**31."""
    return ((_bits(rng) & 0xFFFFFFFF) * limit) >> 32


@inline
def random_fraction(rng: Array) -> float:
    """A number from 0 up to, but not including, 1."""
    return (_bits(rng) & (2**53 - 1)) / 2**53
