"""python -m trackd export SOURCE --out FILE"""

import argparse
import itertools
import signal
import sys
import time
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import zmq

from . import CutShortWarning, DecodeError, Event, MessageType, Subscriber, __version__, read_recording

_SIGNAL_CHECK_S = 0.2


@dataclass
class _Reading:
    """Trouble ends the events rather than the program, so that what came before it is written."""

    troubles: list[str] = field(default_factory=list)
    is_stopped: bool = False

    def stop(self, *_: object) -> None:
        self.is_stopped = True

    def recording(self, path: str) -> Iterator[Event]:
        warnings.simplefilter("error", CutShortWarning)
        try:
            for message in read_recording(path):
                if self.is_stopped:
                    raise DecodeError(f"{path}: interrupted before its end")
                yield from message.events if message.type == MessageType.RESULTS else ()
        except (CutShortWarning, DecodeError, OSError) as error:
            self.troubles.append(str(error))

    def live(self, results: Subscriber, timeout_s: float) -> Iterator[Event]:
        heard_s = time.monotonic()
        while not self.is_stopped:
            try:
                for event in results:
                    yield event
                    heard_s = time.monotonic()
                    if self.is_stopped:
                        break
                return
            except TimeoutError:
                if time.monotonic() - heard_s >= timeout_s:
                    self.troubles.append(f"no result came for {timeout_s:g} s")
                    return


def _with_progress(events: Iterable[Event]) -> Iterator[Event]:
    every_s, end = (0.5, "\r") if sys.stderr.isatty() else (5, "\n")
    shown_s = float("-inf")
    for count, event in enumerate(events, 1):
        if (now_s := time.monotonic()) - shown_s >= every_s:
            print(f"events so far: {count}", end=end, file=sys.stderr)
            shown_s = now_s
        yield event


def _export(arguments: argparse.Namespace) -> list[str]:
    """Returns what went wrong."""
    from . import export  # it needs the extra

    reading, sources = _Reading(), arguments.source
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, reading.stop)

    def write(events: Iterable[Event]) -> None:
        wanted = _with_progress(itertools.islice(events, arguments.events))
        try:
            count = export.write(wanted, arguments.out, reading.troubles)
        except ValueError as error:
            reading.troubles.append(str(error))
            return
        if count:
            print(f"events written to {arguments.out}: {count}", file=sys.stderr)
        elif not reading.troubles:
            reading.troubles.append("found no results, which only a daemon's output has; wrote nothing")

    if all("://" in source for source in sources):
        with Subscriber(*sources, pull=arguments.pull, timeout_s=_SIGNAL_CHECK_S) as results:
            print(f"waiting for results from {', '.join(sources)}; Ctrl-C ends the file", file=sys.stderr)
            write(reading.live(results, arguments.timeout))
            results.finish()
    elif arguments.out.resolve() in (Path(source).resolve() for source in sources):
        raise ValueError(f"{arguments.out} is also a source")
    else:
        write(itertools.chain.from_iterable(map(reading.recording, sources)))
    return reading.troubles


def _positive(text: str) -> int:
    if not text.isdecimal() or not 0 < int(text) <= sys.maxsize:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m trackd")
    parser.add_argument("--version", action="version", version=f"trackd {__version__}")
    about = "Writes results to Parquet or ROOT, with one entry an event."
    command = parser.add_subparsers(required=True, dest="command").add_parser(
        "export", help=about, description=about
    )
    command.add_argument(
        "source", nargs="+", metavar="SOURCE", help="recordings of results, or daemons' outputs"
    )
    command.add_argument("--out", required=True, type=Path, metavar="FILE", help="ends in .parquet or .root")
    command.add_argument("--events", type=_positive, metavar="N", help="stop after so many")
    command.add_argument("--pull", action="store_true", help="the outputs have 'socket: push'")
    command.add_argument(
        "--timeout", type=float, default=float("inf"), metavar="SECONDS", help="the longest wait for a result"
    )
    try:
        troubles = _export(parser.parse_args())
    except ModuleNotFoundError as error:
        troubles = [
            f"{error.name} is missing; install this package with its extra, as in pip install '.[export]'"
        ]
    except (OSError, ValueError, zmq.ZMQError) as error:
        troubles = [str(error)]
    sys.exit("\n".join(f"trackd export: {trouble}" for trouble in troubles) or None)


if __name__ == "__main__":
    main()
