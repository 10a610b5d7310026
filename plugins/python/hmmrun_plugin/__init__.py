"""Serve an emission family to hmmrun: describe a Distribution, and call serve."""

from .distribution import Array, Distribution
from .server import serve

__all__ = ["Array", "Distribution", "serve"]
