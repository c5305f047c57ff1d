"""The checksummed segments in which protocol v5 carries its frames, without compression."""

import zlib
from collections.abc import Callable

PAYLOAD_MAX_BYTES = 2**17 - 1
SELF_CONTAINED = 2**17
PAYLOAD_SEED = zlib.crc32(bytes.fromhex("fa2d55ca"))


def _header_checksum(header: bytes) -> bytes:
    checksum = 0x875060
    for byte in header:
        checksum ^= byte << 16
        for _ in range(8):
            checksum = checksum << 1 ^ (0x1974F0B if checksum & 0x800000 else 0)
    return checksum.to_bytes(3, "little")


def _payload_checksum(payload: bytes) -> bytes:
    return zlib.crc32(payload, PAYLOAD_SEED).to_bytes(4, "little")


def wrap(frame: bytes) -> bytes:
    flag = SELF_CONTAINED if len(frame) <= PAYLOAD_MAX_BYTES else 0
    parts: list[bytes] = []
    for start in range(0, len(frame), PAYLOAD_MAX_BYTES):
        payload = frame[start : start + PAYLOAD_MAX_BYTES]
        header = (len(payload) | flag).to_bytes(3, "little")
        parts += (header, _header_checksum(header), payload, _payload_checksum(payload))
    return b"".join(parts)


def read_payload(read: Callable[[int], bytes]) -> bytes:
    header = read(3)
    if read(3) != _header_checksum(header):
        raise ValueError("a segment's header fails its checksum")

    payload = read(int.from_bytes(header, "little") & PAYLOAD_MAX_BYTES)
    if read(4) != _payload_checksum(payload):
        raise ValueError("a segment's payload fails its checksum")
    return payload
