"""Compiling kernels with Numba. Every use of Numba's and llvmlite's internals is here."""
