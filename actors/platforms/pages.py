"""Returns the pages of a memory mapping to the operating system."""

import mmap
from contextlib import suppress


def discard_pages(mapping: mmap.mmap, offset: int, size: int, *, is_shared: bool) -> None:
    """Frees `size` bytes of whole pages, whose content is then undefined. Where that is unsupported, they stay."""
    advice = getattr(mmap, "MADV_REMOVE" if is_shared else "MADV_DONTNEED", None)
    if advice is not None:
        with suppress(OSError):
            mapping.madvise(advice, offset, size)
