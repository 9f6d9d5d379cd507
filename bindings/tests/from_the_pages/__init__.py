"""A decoder that knows only the pages in docs/spec, and shares no code with gosz.

It reads archives of formats 2 and 3 from cuszp, lpc and lpi. It lacks bfloat16, and point-wise bounds on narrow types.
"""

from .archive import decode

__all__ = ["decode"]
