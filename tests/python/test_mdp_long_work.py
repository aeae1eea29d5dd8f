"""Long work lets other threads run, shows progress on a terminal, and stops on Ctrl-C."""

import os
import select
import signal
import subprocess
import sys

import pytest

# One run of about 10^13 steps, which only an interrupt can end.
ENDLESS = """
import backsweep, signal, sys, threading
signal.signal(signal.SIGINT, signal.default_int_handler)
model = backsweep.mdp.Model.from_arrays([[0.5, 0.5], [0.5, 0.5]], [1, 0])
{before}
try:
    backsweep.mdp.simulate(model, gamma=1 - 1e-12, runs=1, seed=0)
except KeyboardInterrupt:
    print(backsweep.mdp.evaluate(model, gamma=0).values.tolist())
"""
PATIENCE_SECONDS = 120


@pytest.fixture
def start():
    children = []

    def launch(before, stderr):
        command = [sys.executable, "-c", ENDLESS.format(before=before)]
        children.append(subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True))
        return children[-1]

    yield launch
    for child in children:
        child.kill()
        child.wait()


def test_another_thread_can_interrupt_and_a_pipe_gets_no_progress(start):
    child = start(
        "threading.Timer(1.5, signal.raise_signal, [signal.SIGINT]).start()", subprocess.PIPE
    )
    assert child.communicate(timeout=PATIENCE_SECONDS) == ("[1.0, 0.0]\n", "")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_until_ctrl_c(start):
    screen, terminal = os.openpty()
    shown = b""

    def read_until(ending):
        nonlocal shown
        while ending not in shown:
            assert select.select([screen], [], [], PATIENCE_SECONDS)[0], shown
            shown += os.read(screen, 4096)

    try:
        child = start("", terminal)
        read_until(b"%\rsimulate:")
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=PATIENCE_SECONDS)[0] == "[1.0, 0.0]\n"
        read_until(b"\r" + b" " * len("simulate:   0%") + b"\r")
    finally:
        os.close(screen)
        os.close(terminal)
