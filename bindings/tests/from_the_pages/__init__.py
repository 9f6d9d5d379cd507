"""A decoder that knows only docs/format.md, docs/payloads.md and docs/interleaved.md, and shares no code with gosz.

It reads archives of floats from cuszp, lpc and lpi, whose bound is not point-wise.
"""

from .archive import decode

__all__ = ["decode"]
