"""The zigzag varints in which version 1 kept its integers."""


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
