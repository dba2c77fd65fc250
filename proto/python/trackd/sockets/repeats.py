"""What a reader has had, in the table that libtrackd-client keeps too."""

import mmap
import os
from typing import NamedTuple

import numpy as np

from ..wire import Array, layout

_MAGIC = b"TRKDHAD1"
_SETS, _WAYS, _BLOCK_NUMBERS = 16381, 8, 512
_BLOCK = layout(type="u4", run="u4", number="u8", used="u8", bits=f"({_BLOCK_NUMBERS // 8},)u1")
_HEADER_BYTES = 16
_TABLE_BYTES = _HEADER_BYTES + _SETS * _WAYS * _BLOCK.itemsize


class Key(NamedTuple):
    type: bytes
    run: int
    number: int


def _map_file(path: str | os.PathLike[str]) -> mmap.mmap:
    import fcntl  # only Unix has it

    with open(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b", buffering=0) as file:
        if file.read(len(_MAGIC)) not in (b"", _MAGIC):
            raise ValueError(f"{path} is not a file in which a reader remembers its events")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ValueError(f"{path} is in use by another reader") from None
        os.pwrite(file.fileno(), _MAGIC, 0)
        os.posix_fallocate(file.fileno(), 0, _TABLE_BYTES)  # a full disk would otherwise show as SIGBUS
        return mmap.mmap(file.fileno(), _TABLE_BYTES)  # it keeps the lock


class Repeats:
    """One bit for each number, in blocks. A full set forgets the block that was used longest ago."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        memory = mmap.mmap(-1, _TABLE_BYTES) if path is None else _map_file(path)
        self._additions: Array = np.frombuffer(memory, "<u8", 1, len(_MAGIC))
        self._sets: Array = np.frombuffer(memory, _BLOCK, offset=_HEADER_BYTES).reshape(_SETS, _WAYS)

    def _find(self, key: Key) -> tuple[Array, tuple[int, int, int], int | None]:
        name = (int.from_bytes(key.type, "little"), key.run, key.number // _BLOCK_NUMBERS)
        blocks = self._sets[(name[2] + name[0] + key.run * 2654435761) % 2**64 % _SETS]
        names = list(zip(*(blocks[field].tolist() for field in ("type", "run", "number")), strict=True))
        return blocks, name, names.index(name) if name in names else None

    def __contains__(self, key: Key) -> bool:
        blocks, _, way = self._find(key)
        return way is not None and bool(
            blocks["bits"][way, key.number % _BLOCK_NUMBERS // 8] >> key.number % 8 & 1
        )

    def add(self, key: Key) -> None:
        blocks, name, way = self._find(key)
        if way is None:
            way = int(blocks["used"].argmin())
            blocks["bits"][way] = (
                0  # first, so that a process that is killed here leaves none under the new name
            )
            blocks["type"][way], blocks["run"][way], blocks["number"][way] = name
        self._additions += 1
        blocks["used"][way] = self._additions[0]
        blocks["bits"][way, key.number % _BLOCK_NUMBERS // 8] |= 1 << key.number % 8
