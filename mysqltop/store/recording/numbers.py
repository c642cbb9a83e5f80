"""Integers of either sign in as few bytes as they need: zigzag varints."""

from collections.abc import Iterable

LIMIT = 2**70
"""Each must be smaller than this, either way."""


def pack_numbers(numbers: Iterable[int]) -> bytes:
    packed = bytearray()
    for number in numbers:
        rest = number * 2 if number >= 0 else -number * 2 - 1
        while rest > 127:
            packed.append(rest & 127 | 128)
            rest >>= 7
        packed.append(rest)
    return bytes(packed)


def unpack_numbers(packed: bytes) -> list[int]:
    numbers = []
    number = shift = 0
    for byte in packed:
        number |= (byte & 127) << shift
        if byte < 128:
            numbers.append(~(number >> 1) if number & 1 else number >> 1)
            number = shift = 0
        elif (shift := shift + 7) > 70:
            raise ValueError("a number is too long")
    return numbers
