"""Codes that people copy by hand: base32 letters in groups of four."""


def grouped(letters: str) -> str:
    return "-".join(letters[start : start + 4] for start in range(0, len(letters), 4))


def letters_of(typed: str) -> str:
    """Forgives case, spaces, dashes, and the digits 0, 1 and 8 for the letters O, I and B."""
    return "".join(filter(str.isalnum, typed)).upper().translate(str.maketrans("018", "OIB"))
