"""A column of statements as shapes, which repeat, and digits, which do not.

The whole column is taken apart at once, since a loop over a thousand statements would be too slow.
"""

import re
import struct
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice
from typing import Any

from mysqltop.readings import Value

MAX_SHAPES = 1024
"""With more, a column's shapes are all forgotten before it next changes."""
MAX_TEXT = 128 * 2**20
_LONGEST_STATEMENT = 4096
_TOKEN = 8
"""So many hexadecimal digits in a row are no word."""

# UTF-8 has none of these.
_UNCHANGED, _NIL, _BETWEEN, _DIGIT = b"\xfc", b"\xfd", b"\xfe", b"\xff"
_DIGITS = re.compile(b"(\xff\xff*)")
_MARK_DECIMAL = bytes(255 * (byte in b"0123456789") for byte in range(256))
# Every hexadecimal digit has the bit of a space, so this mark does no harm where it is left in a mask.
_MARK_HEXADECIMAL = bytes(32 * (byte in b"0123456789abcdef") for byte in range(256))


def _split(joined: bytes) -> tuple[list[bytes], bytes]:
    """Return each text's shape, and the digits that were taken out of them all."""
    tokens = joined.translate(_MARK_HEXADECIMAL).replace(b" " * _TOKEN, _DIGIT * _TOKEN)
    decimal = int.from_bytes(joined.translate(_MARK_DECIMAL))
    # A lone digit, as in t1 or LIMIT 1, seldom varies and stays in the shape.
    mask = decimal & (decimal << 8 | decimal >> 8) | int.from_bytes(tokens)
    whole, size = int.from_bytes(joined), len(joined)
    digits = (whole & mask).to_bytes(size).translate(None, b"\0 ")
    return (whole | mask).to_bytes(size).split(_BETWEEN), digits


class StatementWriter(dict[bytes, int]):
    """One column's shapes, numbered in the order in which they were met."""

    def __missing__(self, shape: bytes) -> int:
        self[shape] = number = len(self)
        return number

    def write(self, old: Sequence[Any], new: Sequence[Any]) -> tuple[list[int], list[bytes], bytes] | None:
        """Return each cell's number, the new shapes and the digits; or None if these are no statements."""
        first = next(filter(None, new), None)
        if type(first) is not str or " " not in first or len(first) > _LONGEST_STATEMENT:
            return None
        pairs = zip(old, new, strict=True)
        try:
            texts = [_UNCHANGED if a == b else _NIL if b is None else b.encode() for a, b in pairs]
        except (AttributeError, UnicodeEncodeError):
            return None
        if not 0 < len(self) <= MAX_SHAPES:
            self.clear()
            self.update({_UNCHANGED: 0, _NIL: 1})
        known, (shapes, digits) = len(self), _split(_BETWEEN.join(texts))
        numbers = list(map(self.__getitem__, shapes))
        return numbers, list(islice(self, known, None)), digits


class StatementReader:
    def __init__(self) -> None:
        self._templates = [b"", b""]
        self._layouts = ["", ""]
        """For `struct`, the lengths of each shape's runs of digits."""

    def read(
        self, old: Sequence[Value], numbers: list[int], new_shapes: Iterator[bytes], digits: BytesIO
    ) -> list[Value]:
        if len(self._templates) > MAX_SHAPES:
            del self._templates[2:], self._layouts[2:]
        for shape in islice(new_shapes, max(max(numbers) + 1 - len(self._templates), 0)):
            parts = _DIGITS.split(shape.replace(b"%", b"%%"))
            self._templates.append(b"%b".join(parts[::2]))
            self._layouts.append("".join([f"{len(run)}s" for run in parts[1::2]]))
        templates = list(map(self._templates.__getitem__, numbers))
        if sum(map(len, templates)) > MAX_TEXT:
            raise ValueError("too much text")
        layout = struct.Struct("".join(map(self._layouts.__getitem__, numbers)))
        if len(taken := digits.read(layout.size)) < layout.size:
            raise ValueError("too few digits")
        texts = (_BETWEEN.join(templates) % layout.unpack(taken)).split(_BETWEEN)
        return [
            text.decode() if number > 1 else None if number else before
            for before, number, text in zip(old, numbers, texts, strict=True)
        ]
