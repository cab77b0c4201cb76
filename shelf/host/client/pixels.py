"""How large an image is, from its header. One that is too large gets every later request refused."""


def longest_side(media_type: str, data: bytes) -> int:
    """In pixels. 0 if the header doesn't say."""

    def big(start: int, length: int) -> int:
        return int.from_bytes(data[start : start + length], "big")

    def little(start: int, length: int) -> int:
        return int.from_bytes(data[start : start + length], "little")

    match media_type, data[12:16]:
        case "image/png", _:
            return max(big(16, 4), big(20, 4))
        case "image/gif", _:
            return max(little(6, 2), little(8, 2))
        case "image/webp", b"VP8 ":
            return max(little(26, 2) & 0x3FFF, little(28, 2) & 0x3FFF)
        case "image/webp", b"VP8L":
            return 1 + max(little(21, 4) & 0x3FFF, little(21, 4) >> 14 & 0x3FFF)
        case "image/webp", b"VP8X":
            return 1 + max(little(24, 3), little(27, 3))
        case "image/jpeg", _:
            at = 2
            while big(at, 1) == 0xFF:  # from segment to segment, until the one that starts the frame
                if big(at + 1, 1) in (0xC0, 0xC1, 0xC2):
                    return max(big(at + 5, 2), big(at + 7, 2))
                at += 2 + big(at + 2, 2)
    return 0
