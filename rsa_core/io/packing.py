"""Bytes as compressed text, which a page can hold and a browser unpack."""

import zlib
from base64 import b64encode

import numpy as np

from rsa_core.base import Array


def packed(content: bytes) -> str:
    return b64encode(zlib.compress(content, 5)).decode()


def packed_numbers(values: Array, dtype: str) -> str:
    return packed(np.ascontiguousarray(values, dtype).tobytes())
