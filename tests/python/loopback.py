"""Runs Python where it can reach nothing but loopback, and where no process outlives it.

Ray looks for its own address and for cloud metadata as it starts, and a browser may call home, so
they run only in here: python loopback.py ARGUMENTS
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys

SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def command(*python_arguments):
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    spaces = ["--net", "--pid", "--mount-proc", "--kill-child"]
    return ["unshare", *user, *spaces, sys.executable, __file__, *python_arguments]


def why_unavailable():
    try:
        trial = subprocess.run(command("-c", ""), capture_output=True, text=True, check=False)
    except FileNotFoundError:
        return "unshare is not installed"
    return f"no network namespace: {trial.stderr.strip()}" if trial.returncode else None


def insist_on_isolation():
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        raise RuntimeError(f"loopback must be the only interface, but there are {interfaces}")


def main():
    if os.getpid() != 1:
        os.execvp("unshare", command(*sys.argv[1:]))
    insist_on_isolation()
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    child = os.spawnv(os.P_NOWAIT, sys.executable, [sys.executable, *sys.argv[1:]])
    # As process 1, this inherits the orphans, which look alive until somebody waits for them.
    while (ended := os.wait())[0] != child:
        pass
    return os.waitstatus_to_exitcode(ended[1])


if __name__ == "__main__":
    sys.exit(main())
