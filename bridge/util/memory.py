"""Keeps large, short-lived buffers from growing the process for good."""

import ctypes
import platform

_M_MMAP_THRESHOLD = -3
_LARGE_BYTES = 1024 * 1024


def free_large_blocks_at_once() -> None:
    """Keeps glibc from taking large blocks from its heap, where paho's copies of a message leave holes."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, _LARGE_BYTES)
