"""A PostgreSQL server of the benchmark's own, with the default, durable settings."""

import os
import secrets
import shutil
import socket
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .setup import output
from .timing import Failure


def programs() -> Path:
    on_path = Path(shutil.which("initdb") or "/").resolve().parent
    for folder in [on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)]:
        if (folder / "initdb").exists():
            return folder
    raise Failure("PostgreSQL's initdb was not found. Install the server, and put its programs on PATH.")


def version() -> str:
    return f"PostgreSQL {output(programs() / 'initdb', '--version').split()[2]}"


class Postgres:
    def __init__(self, url: str) -> None:
        self.url = url

    def sql(self, database: str, sql: str) -> None:
        output(programs() / "psql", "--no-psqlrc", "--quiet", "--command", sql, f"{self.url}/{database}")

    def create(self, database: str) -> str:
        self.sql("postgres", f"CREATE DATABASE {database}")
        return f"{self.url}/{database}"


@contextmanager
def start(folder: Path) -> Iterator[Postgres]:
    # It refuses to run as root, and other users of the machine can reach loopback.
    user, password = "nobody" if os.geteuid() == 0 else None, secrets.token_hex(16)
    folder.mkdir(mode=0o700)
    (folder / "password").write_text(password)
    if user:
        shutil.chown(folder, user)

    def run(program: str, *arguments: str) -> None:
        command = [str(programs() / program), "-D", "data", *arguments]
        subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    run(
        "initdb",
        "--username=andon",
        "--pwfile=password",
        "--auth=password",
        "--encoding=UTF8",
        "--locale=C",
        "--no-sync",
    )
    run("pg_ctl", "--wait", "--log=log", "start", "-o", f"-h 127.0.0.1 -p {port} -c unix_socket_directories=")
    try:
        yield Postgres(f"postgres://andon:{password}@127.0.0.1:{port}")
    finally:
        run("pg_ctl", "--mode=immediate", "stop")
