# SPDX-License-Identifier: GPL-2.0
"""Makes many kinds of file system call in an empty directory, and prints the outcomes."""

import errno
import fcntl
import mmap
import os
import random
import shutil
import socket
import sqlite3
import zlib
from pathlib import Path


def outcome(call, *arguments):
    try:
        return call(*arguments)
    except OSError as error:
        return errno.errorcode[error.errno]


def describe(path):
    status = os.lstat(path)
    return oct(status.st_mode), status.st_nlink, status.st_size, status.st_uid, status.st_gid


def hard_links():
    Path("first").write_text("text")
    os.link("first", "second")
    yield os.path.samefile("first", "second"), describe("first")
    os.unlink("second")
    yield Path("first").read_text(), describe("first")


def unlinked_files():
    fd = os.open("doomed", os.O_RDWR | os.O_CREAT, 0o400)
    os.unlink("doomed")
    Path("doomed").write_text("successor")
    os.write(fd, b"still here")
    os.ftruncate(fd, 5)
    os.fchmod(fd, 0o640)
    yield os.fstat(fd).st_nlink, Path(f"/proc/self/fd/{fd}").read_text()
    yield Path("doomed").read_text()


def nameless_files():
    fd = os.open(".", os.O_TMPFILE | os.O_RDWR, 0o600)
    os.posix_fallocate(fd, 0, 10000)
    os.link(f"/proc/self/fd/{fd}", "named", dst_dir_fd=os.open(".", os.O_PATH))
    yield describe("named")


def renames():
    os.makedirs("old/inner")
    os.chdir("old/inner")
    os.rename("../../old", "../../new")
    Path("one").write_text("1")
    Path("two").write_text("2")
    with open("two") as replaced:
        os.rename("one", "two")
        yield Path("two").read_text(), replaced.read(), os.listdir(), os.getcwd()[-9:]
    yield outcome(os.rmdir, "../inner"), outcome(os.rename, "one", "two")


def removed_directory():
    os.mkdir("twice")
    os.chdir("twice")
    os.rmdir("../twice")
    yield outcome(os.mkdir, "child")


def attributes():
    os.symlink("nowhere", "link")
    os.mkfifo("fifo", 0o666)
    os.utime("link", ns=(1, 2), follow_symlinks=False)
    os.utime("fifo", ns=(3, 1_500_000_000_123_456_789))
    yield os.readlink("link"), describe("link"), os.lstat("link").st_mtime_ns
    yield describe("fifo"), os.stat("fifo").st_mtime_ns
    yield outcome(os.stat, "link"), outcome(os.stat, "x" * 256), os.statvfs(".").f_blocks


def sockets():
    server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
    server.bind("socket")
    server.listen()
    client.connect("socket")
    client.send(b"hello")
    yield server.accept()[0].recv(5)


def locks():
    with open("lock", "w") as holder, open("lock") as other:
        fcntl.flock(holder, fcntl.LOCK_EX)
        yield outcome(fcntl.flock, other, fcntl.LOCK_SH | fcntl.LOCK_NB)


def large_directory():
    names = [f"{i}{'n' * (i % 200)}" for i in range(600)]
    for name in names:
        Path(name).touch()
    yield sorted(os.listdir()) == sorted(names)


def deep_directory():
    for _ in range(30):
        os.mkdir("d" * 200)
        os.chdir("d" * 200)
    Path("bottom").write_text("deep")
    yield Path("bottom").read_text()


def mappings_and_calls_agree():
    chance = random.Random(1)
    size = 40000
    fd = os.open("mixed", os.O_RDWR | os.O_CREAT)
    os.ftruncate(fd, size)
    memory = mmap.mmap(fd, size)
    for step in range(400):
        start, data = chance.randrange(size - 5000), chance.randbytes(chance.randrange(5000))
        if chance.randrange(2):
            memory[start:start + len(data)] = data
        else:
            os.pwrite(fd, data, start)
        if step % 40 == 0:
            yield zlib.crc32(memory), zlib.crc32(Path("mixed").read_bytes())


def sqlite_with_two_connections():
    writer, reader = sqlite3.connect("db", isolation_level=None), sqlite3.connect("db")
    yield writer.execute("pragma journal_mode=wal").fetchall()
    writer.execute("create table numbers (n)")
    for n in range(3):
        writer.execute("insert into numbers values (?)", (n,))
        yield reader.execute("select * from numbers").fetchall()


top = os.getcwd()
for case in (hard_links, unlinked_files, nameless_files, renames, removed_directory, attributes,
             sockets, locks, large_directory, deep_directory, mappings_and_calls_agree,
             sqlite_with_two_connections):
    os.mkdir(case.__name__)
    os.chdir(case.__name__)
    print(case.__name__, outcome(list, case()))
    os.chdir(top)
    shutil.rmtree(case.__name__)
print("nothing_is_left", os.listdir())
