"""A decoder that knows only the pages in docs/spec, and shares no code with gosz.

It reads archives from cuszp, lpc and lpi, of any type but bfloat16, whose bound is not point-wise.
"""

from .archive import decode

__all__ = ["decode"]
