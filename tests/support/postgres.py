"""A real PostgreSQL server of the tests' own, on loopback, gone when they end.

A test module imports the fixtures that it needs: `postgres` and `database_url` give each test an empty database.
"""

import os
import pwd
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import psycopg
import pytest

from tests.support.parts import missing

PASSWORD = "made-up-database-password"
_SETTINGS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "shared_buffers": "16MB",
    "dynamic_shared_memory_type": "mmap",
    "fsync": "off",
    # The strictest default that a team's server may have.
    "default_transaction_isolation": "serializable",
}


@cache
def programs():
    installed = sorted(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3])
    )
    found = installed[-1] if installed else shutil.which("initdb") or missing("PostgreSQL")
    return Path(found).resolve().parent


class Postgres:
    def __init__(self, folder, settings):
        self.folder, self.settings, self.process, self.port = folder, _SETTINGS | settings, None, 0
        self._account = {"cwd": folder}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            self._account |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        (folder / "password").write_text(PASSWORD)
        (folder / "password").chmod(0o644)
        options = "-D data -U owner --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync"
        subprocess.run(
            [programs() / "initdb", *options.split()], check=True, capture_output=True, **self._account
        )
        # Another worker may take a free port before the server does.
        for _ in range(5):
            with socket.create_server(("127.0.0.1", 0)) as probe:
                self.port = probe.getsockname()[1]
            with suppress(ChildProcessError):
                self.start()
                self.sql(f"CREATE ROLE standfast LOGIN PASSWORD '{PASSWORD}'")
                return
        raise ChildProcessError((folder / "log").read_text())

    def url(self, database, user="standfast"):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, statement, database="postgres"):
        """As the superuser."""
        with psycopg.connect(self.url(database, "owner"), autocommit=True, connect_timeout=30) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else []

    @contextmanager
    def database(self, options=""):
        """The URL of an empty database, for a role that owns it and has no other privilege."""
        self.start()  # a test that failed may have left it stopped
        name = f"ledger_{secrets.token_hex(4)}"
        self.sql(f"CREATE DATABASE {name} OWNER standfast {options}")
        try:
            yield self.url(name)
        finally:
            # Ctrl-C stops the server too, and one started now would outlive the tests.
            if self.process.poll() is None:
                self.sql(f"DROP DATABASE {name} WITH (FORCE)")

    def start(self):
        if self.process and self.process.poll() is None:
            return
        options = [f"--{name}={value}" for name, value in (self.settings | {"port": self.port}).items()]
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [programs() / "postgres", "-D", "data", *options], stdout=log, stderr=log, **self._account
            )
        state = self.folder / "data" / "postmaster.pid"
        while self.process.poll() is None:
            with suppress(OSError):
                if (words := state.read_text().split()) and (words[0], words[-1]) == (
                    str(self.process.pid),
                    "ready",
                ):
                    return
            time.sleep(0.02)
        raise ChildProcessError((self.folder / "log").read_text())

    def stop(self):
        """As in a crash: no goodbye to any client, and recovery at the next start."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    @contextmanager
    def frozen(self, sparing=()):
        """Its connections stay open and new ones are accepted, but only the backends in `sparing` answer."""
        backends = [
            pid for (pid,) in self.sql("SELECT pid FROM pg_stat_activity WHERE pid != pg_backend_pid()")
        ]

        def tell(number):
            for pid in (self.process.pid, *set(backends).difference(sparing)):
                with suppress(ProcessLookupError):
                    os.kill(pid, number)

        tell(signal.SIGSTOP)
        try:
            yield
        finally:
            tell(signal.SIGCONT)


@contextmanager
def throwaway_postgres(**settings):
    # Not under pytest's own folder, which no other account can enter.
    with tempfile.TemporaryDirectory(prefix="standfast-postgres-") as folder:
        server = Postgres(Path(folder), settings)
        try:
            yield server
        finally:
            server.stop()


@pytest.fixture(scope="session")
def postgres():
    with throwaway_postgres() as server:
        yield server


@pytest.fixture
def database_url(postgres):
    with postgres.database() as url:
        yield url
