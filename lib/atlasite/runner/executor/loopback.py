"""Connections between a run and the Dask workers that it starts, which no other process can use.

Whoever can connect to a Dask scheduler or worker can run code in it, and loopback is open to every user of a machine.
So each connection begins with a secret that only this process and its children know. Importing this module registers
the protocol with Dask.
"""

import hashlib
import hmac
import multiprocessing
from typing import Any

from distributed.comm.registry import backends
from distributed.comm.tcp import TCPBackend, TCPConnector, TCPListener

HOST, PROTOCOL = "127.0.0.1", "atlasite"


def _secret() -> bytes:
    """Return the shared secret, from the random key that Python passes by pipe to the processes that it starts."""
    return hashlib.sha256(multiprocessing.current_process().authkey).digest()


class _Connector(TCPConnector):
    prefix = f"{PROTOCOL}://"

    async def connect(self, *arguments: Any, **options: Any) -> Any:
        connection = await super().connect(*arguments, **options)
        await connection.stream.write(_secret())
        return connection


class _Listener(TCPListener):
    prefix = f"{PROTOCOL}://"

    async def _prepare_stream(self, stream: Any, address: str) -> Any:
        try:
            if hmac.compare_digest(await stream.read_bytes(len(_secret())), _secret()):
                return stream
        except OSError:  # the other side has closed
            return None
        stream.close()
        return None


class _Backend(TCPBackend):
    _connector_class = _Connector
    _listener_class = _Listener


backends[PROTOCOL] = _Backend()
