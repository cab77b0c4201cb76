"""The cipher behind your first server's tool. A tool starts life as an ordinary function.

Move each letter of `message` along the alphabet by `shift` places, going round from z to a.
Capitals stay capitals. Anything but the 26 English letters stays as it is, accented letters too.
`shift` can be negative, or more than 26.

    caesar("abc", 3)         -> "def"
    caesar("Hi, Zoe!", 3)    -> "Kl, Crh!"
    caesar("def", -3)        -> "abc"
"""

# ruff: noqa: F401 - the imports are there for you to use
from string import ascii_lowercase, ascii_uppercase


def caesar(message: str, shift: int) -> str:
    def move(c):
        base = ord("a") if c.islower() else ord("A")
        return chr(base + (ord(c) - base + shift) % 26)
    return "".join(move(c) if c.isascii() and c.isalpha() else c for c in message)
