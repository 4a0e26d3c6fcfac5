"""Sets must iterate in the same order in every process, or a resumed plan could ask other questions.

`PYTHONHASHSEED` fixes the hashes of strings. That leaves `None`, which Python 3.11 hashes by its address.
"""

import ctypes
import sys

_HASH_OF_NONE = 0xFCA86420  # as in Python 3.12 and later
_TP_HASH_SLOT = 15  # the place of `tp_hash` in CPython's type structure, counted in pointers
_hash_none = ctypes.PYFUNCTYPE(ctypes.c_ssize_t, ctypes.c_void_p)(lambda _: _HASH_OF_NONE)


def fix_hash_of_none() -> None:
    if sys.version_info < (3, 12):
        slot = id(type(None)) + _TP_HASH_SLOT * ctypes.sizeof(ctypes.c_void_p)
        ctypes.c_void_p.from_address(slot).value = ctypes.cast(_hash_none, ctypes.c_void_p).value
