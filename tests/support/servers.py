"""PostgreSQL and Redis of the tests' own, on loopback and in temporary folders."""

import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg
import pytest
import redis

from tests.support import eventually


def _program(name):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    if not (path := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *debian]))):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs PostgreSQL and Redis: `{name}` is not installed")
    return Path(path)


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _await(process, probe):
    def answers():
        assert process.poll() is None, f"{process.args[0]} did not start"
        with suppress(psycopg.OperationalError, redis.ConnectionError):
            probe()
            return True
        return False

    eventually(answers)


class Postgres:
    def __init__(self, port):
        self.port = port

    def connect(self):
        return psycopg.connect(host="127.0.0.1", port=self.port, user="roya", dbname="postgres", autocommit=True)

    def new_database(self, name):
        """Its URL."""
        with self.connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return f"postgresql+psycopg://roya@127.0.0.1:{self.port}/{name}"


@contextmanager
def running_postgres():
    initdb, server = _program("initdb").resolve(), Postgres(_free_port())
    with TemporaryDirectory() as folder:
        options = {"cwd": folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            shutil.chown(folder, "nobody")
            options["user"] = "nobody"
        setup = ["--username=roya", "--auth=trust", "--encoding=UTF8", "--no-locale", "--no-sync"]
        subprocess.run([initdb, *setup, folder], check=True, **options)
        command = [
            initdb.with_name("postgres"),
            "-D",
            folder,
            "-h",
            "127.0.0.1",
            "-p",
            str(server.port),
            "-F",
            "-k",
            "",
        ]
        with subprocess.Popen(command, **options) as process:
            try:
                _await(process, lambda: server.connect().close())
                yield server
            finally:
                process.send_signal(signal.SIGQUIT)


class Redis:
    """It saves nothing, so a restart loses every message."""

    def __init__(self, folder):
        self.program, self.folder, self.port = _program("redis-server"), folder, _free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [self.program, "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, cwd=self.folder, stdout=subprocess.DEVNULL)
        with redis.Redis.from_url(self.url) as client:
            _await(self.process, client.ping)

    def kill(self):
        self.process.kill()
        self.process.wait()
