"""Writes results to a Parquet or ROOT file, a few megabytes at a time."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sized
from pathlib import Path

import awkward
import pyarrow.parquet
import uproot

from .event import Event
from .tables import to_awkward

_CHUNK_BYTES = 16 << 20
_CHUNK_EVENTS = 8192

_Write = Callable[[awkward.Array], object]


@contextlib.contextmanager
def _parquet(path: Path, first: awkward.Array) -> Iterator[_Write]:
    def as_table(chunk: awkward.Array) -> pyarrow.Table:
        return awkward.to_arrow_table(chunk, extensionarray=False)  # plain types, which any reader knows

    with pyarrow.parquet.ParquetWriter(path, as_table(first).schema, compression="zstd") as writer:
        yield lambda chunk: writer.write_table(as_table(chunk))


@contextlib.contextmanager
def _root(path: Path, first: awkward.Array) -> Iterator[_Write]:
    with path.open("w+b") as raw, uproot.recreate(raw) as file:  # uproot would read a path as a URL
        yield file.mkrntuple("events", first.layout.form).extend


WRITERS = {".parquet": _parquet, ".root": _root}


def _chunks(events: Iterable[Event]) -> Iterator[awkward.Array]:
    chunk: list[Event] = []
    size = 0
    for event in events:
        chunk.append(event)
        size += sum(len(section.records) for section in event.sections)
        if size >= _CHUNK_BYTES or len(chunk) == _CHUNK_EVENTS:
            yield to_awkward(chunk)
            chunk, size = [], 0
    if chunk:
        yield to_awkward(chunk)


def write(results: Iterable[Event], path: Path, troubles: Sized = ()) -> int:
    """Returns how many were written. The file appears only when it is whole, and not if there are none.

    If reading the results leaves `troubles`, an earlier file stays, and they go to NAME-partial beside it.
    """
    open_writer = WRITERS.get(path.suffix.lower())
    if open_writer is None:
        raise ValueError(f"{path}: the name must end in {' or '.join(WRITERS)}")
    if path.is_dir() or not path.parent.is_dir():
        raise ValueError(f"{path}: this is a folder, or its folder does not exist")
    count = 0
    with tempfile.TemporaryDirectory(prefix=".trackd-export-", dir=path.parent) as folder:
        partial = Path(folder, "partial")
        with contextlib.ExitStack() as stack:
            for chunk in _chunks(results):
                if count == 0:
                    append, entry_type = stack.enter_context(open_writer(partial, chunk)), chunk.type.content
                if chunk.type.content != entry_type:
                    raise ValueError("the results are of several pipelines")
                append(chunk)
                count += len(chunk)
        if count and len(troubles) > 0 and path.exists():
            os.replace(partial, beside := path.with_stem(f"{path.stem}-partial"))
            raise ValueError(f"{path} is kept, as the results are not whole; {count} events are in {beside}")
        if count:
            os.replace(partial, path)
    return count
