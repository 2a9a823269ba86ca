"""Runs the binary, and serves its requests in the calling thread until it exits."""

from __future__ import annotations

import os
import selectors
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from ._errors import UlpscopeError
from ._server import CallableServer


def find_binary() -> str:
    """Returns `$ULPSCOPE_BINARY`, or else the binary that was installed with this package."""
    if binary := os.environ.get("ULPSCOPE_BINARY"):
        return binary
    from importlib.metadata import distributions

    for distribution in distributions(name="ulpscope", path=[str(Path(__file__).parents[1])]):
        for file in distribution.files or ():
            if file.name == "ulpscope":
                return str(file.locate())
    raise UlpscopeError("the ulpscope binary was not found; install the wheel, or set ULPSCOPE_BINARY to its path")


def create_environment() -> dict[str, str]:
    """Makes `python3` this interpreter. The binary runs it for kernel strings such as "triton:EXPR"."""
    return {**os.environ, "PATH": os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])}


def serve_until_exit(servers: Sequence[CallableServer]) -> None:
    """Returns when the binary and its workers have closed every socket."""
    with selectors.DefaultSelector() as selector:
        for server in servers:
            server.binary_socket.close()
            selector.register(server.socket, selectors.EVENT_READ, server)
        while selector.get_map():
            for key, _ in selector.select():
                if not key.data.serve_request():
                    selector.unregister(key.fileobj)


def run_command(arguments: Sequence[str], servers: Sequence[CallableServer] = ()) -> subprocess.CompletedProcess[str]:
    """Runs `ulpscope ARGUMENTS`. Raises `UlpscopeError` if a callable fails, or if the exit status is not 0 or 1."""
    command = [find_binary(), *arguments]
    with ExitStack() as stack:
        stdout, stderr = (stack.enter_context(tempfile.TemporaryFile("w+", encoding="utf-8")) for _ in range(2))
        try:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[server.binary_socket.fileno() for server in servers],
                env=create_environment(),
            )
        except OSError as error:
            raise UlpscopeError(f"cannot run {command[0]}: {error.strerror}") from None
        # These run in reverse order. The kill ends the binary after an exception, such as KeyboardInterrupt.
        stack.callback(process.wait)
        stack.callback(process.kill)
        serve_until_exit(servers)
        status = process.wait()
        stdout.seek(0)
        stderr.seek(0)
        completed = subprocess.CompletedProcess(command, status, stdout.read(), stderr.read())
    if status not in (0, 1):
        message = completed.stderr.partition("error: ")[2] or f"ulpscope exited with status {status} {completed.stderr}"
        raise UlpscopeError(message.strip())
    return completed
