"""Publishing raw events and subscribing to results, as libtrackd-client does in C."""

from .publisher import Publisher
from .subscriber import Subscriber
from .zeromq import SocketOptions

__all__ = ["Publisher", "SocketOptions", "Subscriber"]
