"""The places that can hold a shared cache. Each keeps bytes under a key, and raises if it cannot.

Every driver process pays for its client's import, so the clients are compiled ones that load at once.
"""

import os
import re
import socket
import threading
from typing import Protocol
from urllib.parse import parse_qs, unquote, urlsplit

from amdgpu_driver import atomic
from amdgpu_driver.patience import Fault, missing_extra
from amdgpu_driver.reuse.store import ENTRIES

_MOST_CONNECTIONS = 16


class Storage(Protocol):
    def get(self, key: str) -> bytes | None: ...

    def put(self, key: str, data: bytes) -> None: ...


def connect(address: str, timeout: float) -> Storage:
    """`address` has passed the settings' check. `timeout` ends requests that nobody waits for any more."""
    if address.startswith("/"):
        return _Folder(address)
    return _Bucket(address, timeout) if address.startswith("s3:") else _Redis(address, timeout)


def _path(key: str) -> str:
    return f"{ENTRIES}/{key[:2]}/{key[2:]}"


class _Folder:
    def __init__(self, folder: str) -> None:
        # Making it would hide a share that is not mounted.
        if not os.path.isdir(folder):
            raise Fault("there is no such folder")
        self._folder = folder

    def get(self, key: str) -> bytes | None:
        try:
            with open(os.path.join(self._folder, _path(key)), "rb") as file:
                return file.read()
        except FileNotFoundError:
            return None

    def put(self, key: str, data: bytes) -> None:
        path = os.path.join(self._folder, _path(key))
        os.makedirs(os.path.dirname(path), exist_ok=True)
        atomic.write(path, data)


class _Bucket:
    """The endpoint, the region and the credentials come from the AWS_ variables."""

    def __init__(self, address: str, timeout: float) -> None:
        try:
            from obstore.store import S3Store
        except ImportError:
            raise missing_extra("s3") from None
        self._store = S3Store.from_url(
            address,
            # Plain HTTP is used only where the user's own endpoint says so.
            client_options={"allow_http": True, "timeout": f"{round(timeout * 1000)}ms"},
            retry_config={"max_retries": 2},
        )

    def get(self, key: str) -> bytes | None:
        try:
            return bytes(self._store.get(_path(key)).bytes())
        except Exception as error:
            if isinstance(error, FileNotFoundError) and "NoSuchBucket" not in str(error):
                return None
            raise self._fault(error) from None

    def put(self, key: str, data: bytes) -> None:
        try:
            self._store.put(_path(key), data, use_multipart=False)
        except Exception as error:
            raise self._fault(error) from None

    @staticmethod
    def _fault(error: Exception) -> Fault:
        """The rest of an S3 error can repeat the request, session token and all."""
        text = str(error)
        code = re.search(r"<Code>([A-Za-z]+)</Code>", text) or re.search(r"status code: (\d{3})", text)
        return Fault(f"it answers {code[1]}" if code else "no answer; check the AWS_ variables")


class _Redis:
    """A connection for each request, so that none goes stale during a long compile."""

    def __init__(self, address: str, timeout: float) -> None:
        try:
            import hiredis
        except ImportError:
            raise missing_extra("redis") from None
        self._hiredis, self._timeout, self._url = hiredis, timeout, urlsplit(address)
        self._connections = threading.Semaphore(_MOST_CONNECTIONS)
        self._tls = None
        if self._url.scheme == "rediss":
            import ssl

            self._tls = ssl.create_default_context()
        # As in ccache, a lone word before the @ is the password.
        login = [unquote(word) for word in (self._url.username, self._url.password) if word]
        is_local = self._url.scheme == "redis+unix"
        database = "".join(parse_qs(self._url.query).get("db", ())) if is_local else self._url.path[1:]
        self._opening = [("AUTH", *login)] * bool(login) + [("SELECT", database)] * bool(database)

    def get(self, key: str) -> bytes | None:
        reply = self._send("GET", f"amdgpu-driver:{ENTRIES}:{key}")
        if reply is not None and not isinstance(reply, bytes):
            raise Fault("it does not answer as Redis does")
        return reply

    def put(self, key: str, data: bytes) -> None:
        self._send("SET", f"amdgpu-driver:{ENTRIES}:{key}", data)

    def _send(self, *request: str | bytes) -> object:
        reader, reply = self._hiredis.Reader(), None
        with self._connections, self._connect() as connection:
            for command in (*self._opening, request):
                connection.sendall(self._hiredis.pack_command(command))  # type: ignore[arg-type]
                while (reply := reader.gets()) is False:
                    if not (data := connection.recv(1 << 18)):
                        raise Fault("it closed the connection")
                    reader.feed(data)
                if isinstance(reply, Exception):
                    # The rest of the message can repeat the command, password and all.
                    code = re.match(r"[A-Z]*", str(reply))
                    raise Fault(f"it answers {command[0]!s} with {code and code[0]}")
        return reply

    def _connect(self) -> socket.socket:
        url = self._url
        if url.scheme == "redis+unix":
            connection = socket.socket(socket.AF_UNIX)
            connection.settimeout(self._timeout)
            connection.connect(unquote(url.path))
            return connection
        connection = socket.create_connection((url.hostname, url.port or 6379), self._timeout)
        return self._tls.wrap_socket(connection, server_hostname=url.hostname) if self._tls else connection
