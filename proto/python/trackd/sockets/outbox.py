"""The sender's side of confirmed delivery, for one slot. It knows no socket, and is told the time."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from .. import wire
from ..message import Message, encode

_LOST_AFTER_S = 10
_LONGEST_WAIT_S = 320
_RESENT = 1


@dataclass(eq=False)
class _Kept:
    id: int
    header: Message
    payload: bytes
    sent_s: float | None = None
    confirmed: bool = False
    deaths: int = 0
    flags: int = 0
    # A publisher sends one event a message, so these three are of that event.
    on_trial: bool = False
    blamed: bool = False
    set_aside: bool = False

    @property
    def is_data(self) -> bool:
        return self.header.type == wire.MessageType.RAW


class Outbox:
    """Keeps each message until it is confirmed, and starts again from the oldest when the holders change."""

    def __init__(self, send: Callable[[bytes], bool]) -> None:
        self.holders: set[bytes] = set()
        self.kept: dict[int, _Kept] = {}
        self.events = self.bytes = self.resent = self.most_deaths = 0
        self._send = send
        self._unsent: deque[_Kept] = deque()
        self._patience_s = _LOST_AFTER_S
        self._confirmed_s = self._newest_confirmed_sent_s = 0.0

    def add(self, message_id: int, header: Message, payload: bytes) -> None:
        kept = self.kept[message_id] = _Kept(message_id, header, payload)
        self._unsent.append(kept)
        self.events += kept.is_data
        self.bytes += len(payload)

    def _start_again(self, after_death: bool) -> None:
        for kept in self.kept.values():
            if kept.sent_s is not None and after_death:
                kept.deaths += 1
                self.most_deaths = max(self.most_deaths, kept.deaths * kept.is_data)
                kept.set_aside |= kept.blamed and kept.on_trial  # one blame could be chance
                kept.blamed |= kept.on_trial
                kept.on_trial = False
            if kept.sent_s is not None:
                kept.flags, kept.sent_s = _RESENT, None
        self._unsent = deque(self.kept.values())

    def take(self, subscription: bytes, begins: bool) -> None:
        if begins or subscription in self.holders:
            (self.holders.add if begins else self.holders.remove)(subscription)
            self._patience_s = _LOST_AFTER_S
            self._start_again(after_death=not begins)

    def note_trial(self, message_id: int, survived: bool) -> None:
        if kept := self.kept.get(message_id):
            kept.on_trial = not survived
            kept.blamed &= not survived

    def confirm(self, message_id: int, now_s: float) -> None:
        kept = self.kept.get(message_id)
        if kept is None:
            return
        kept.confirmed, self._confirmed_s = True, now_s
        if not kept.flags:  # the answer to a message that was sent twice may be that to its first copy
            self._newest_confirmed_sent_s = max(self._newest_confirmed_sent_s, kept.sent_s or 0)
        if kept.is_data:
            self._patience_s = _LOST_AFTER_S
            self._forget(kept)
        # A boundary is kept until the messages before it are confirmed too.
        while (oldest := next(iter(self.kept.values()), None)) and oldest.confirmed:
            self._forget(oldest)

    def _forget(self, kept: _Kept) -> None:
        del self.kept[kept.id]
        self.events -= kept.is_data
        self.bytes -= len(kept.payload)

    def _seems_lost(self, now_s: float) -> bool:
        """A receiver that is merely slow keeps confirming, and roughly in order."""
        sent_s = next(iter(self.kept.values())).sent_s if self.kept else None
        return sent_s is not None and (
            now_s >= max(sent_s, self._confirmed_s) + self._patience_s
            or self._newest_confirmed_sent_s >= sent_s + _LOST_AFTER_S
        )

    def send(self, now_s: float) -> None:
        """Sends what is waiting, and what seems lost."""
        if self._seems_lost(now_s):
            self._patience_s = min(2 * self._patience_s, _LONGEST_WAIT_S)
            self._start_again(after_death=False)
        while self.holders and self._unsent:
            kept = self._unsent[0]
            if kept.id in self.kept:
                record = (kept.id, kept.set_aside, kept.deaths, kept.flags)
                if not self._send(
                    encode(kept.header, wire.encode_section(wire.DELIVERY, [record]) + kept.payload)
                ):
                    return
                kept.sent_s = now_s
                self.resent += bool(kept.flags)
            self._unsent.popleft()
