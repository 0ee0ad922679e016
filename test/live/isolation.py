"""Keeps a live test away from every other ROS graph, and from any robot."""

import ctypes
import fcntl
import os
import random
import socket
import struct
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS, IFF_UP = 0x8914, 0x1


@contextmanager
def isolated(state_folder):
    """Applies to this thread, and to the threads and processes that it starts."""
    variables = {
        "FOAL_STATE_DIR": str(state_folder),
        "ROS_LOG_DIR": str(state_folder),
        "ROS_DOMAIN_ID": str(random.SystemRandom().randint(1, 100)),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_STATIC_PEERS": "",
        "ROS_DISCOVERY_SERVER": "",
    }
    if os.environ.get("ROS_DISTRO") == "humble":
        variables["ROS_LOCALHOST_ONLY"] = "1"
    with mock.patch.dict(os.environ, variables), _own_network():
        yield


@contextmanager
def _own_network():
    """A network with nothing but loopback, where that is permitted."""
    libc = ctypes.CDLL(None)
    with Path("/proc/thread-self/ns/net").open("rb") as usual:
        if libc.unshare(CLONE_NEWNET) != 0:
            yield
            return
        try:
            with socket.socket() as any_socket:
                fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
            yield
        finally:
            libc.setns(usual.fileno(), CLONE_NEWNET)
