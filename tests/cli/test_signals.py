"""A run that is stopped leaves no process and no temporary file behind."""

import contextlib
import os
import select
import signal
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

from project.samples import kernel, snapshot, write
from support.drivers import fake_driver

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's named pipes")

STOPS = [signal.SIGTERM, signal.SIGHUP, signal.SIGINT]
IN_PLACE = ["rewrite", "src", "--in-place"]
PATIENCE_S = 30  # only a failing test waits so long


@pytest.fixture(autouse=True)
def _beside_a_tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write({f"src/{name}.cl": kernel() for name in "abcd"})


def default_signals():
    for each in STOPS:
        signal.signal(each, signal.SIG_DFL)


@contextlib.contextmanager
def running(arguments, script="", **variables):
    head = "import os, signal, sys, threading, clport.cli"
    tail = "if __name__ == '__main__': sys.exit(clport.cli.main())"
    Path("command.py").write_text(f"{head}\n{textwrap.dedent(script)}\n{tail}\n")
    with subprocess.Popen(
        [sys.executable, "command.py", *arguments],
        env={**os.environ, **variables},
        stderr=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=default_signals,
    ) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def heard():
    """Reads a byte from the pipe `alive`. Children hold it open, so it ends when the last of them does."""
    os.mkfifo("alive")
    pipe = os.open("alive", os.O_RDONLY | os.O_NONBLOCK)
    yield lambda: os.read(pipe, 1) if select.select([pipe], [], [], PATIENCE_S)[0] else None
    os.close(pipe)


def status_for(number):
    return 130 if number == signal.SIGINT else -number


@pytest.mark.parametrize("number", STOPS)
def test_a_signal_while_writing_leaves_the_tree_as_it_was(number):
    """A second signal comes before each removal of a temporary file."""
    script = f"""
        stop = lambda *_: signal.raise_signal({number})
        os.fsync = stop
        sys.addaudithook(lambda event, args: event == "os.remove" and "/src/" in str(args[0]) and stop())
    """
    before = snapshot("src")
    with running([*IN_PLACE, "-j1"], script) as process:
        assert (process.wait(PATIENCE_S), snapshot("src")) == (status_for(number), before)


def test_a_signal_that_another_thread_takes_does_not_split_the_renames():
    script = """
        def take():
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
            signal.raise_signal(signal.SIGTERM)

        def hook(event, arguments):
            if event == "os.rename" and str(arguments[1]).endswith("b.cl"):
                thread = threading.Thread(target=take)
                thread.start()
                thread.join()

        sys.addaudithook(hook)
    """
    with running([*IN_PLACE, "-j1"], script) as process:
        assert process.wait(PATIENCE_S) == -signal.SIGTERM
    assert [b"Ported by clport" in each for each in snapshot("src").values()] == [True] * 4


def test_nohup_is_respected():
    script = """
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        os.fsync = lambda _: signal.raise_signal(signal.SIGHUP)
    """
    with running([*IN_PLACE, "-j1"], script) as process:
        assert process.wait(PATIENCE_S) == 0


@pytest.mark.parametrize(
    ("send", "number", "method"),
    [
        *((os.kill, each, "fork") for each in (*STOPS, signal.SIGKILL)),
        *((os.killpg, each, "fork") for each in STOPS),
        *((os.kill, signal.SIGKILL, each) for each in ("forkserver", "spawn")),
    ],
)
def test_busy_workers_end_with_the_command(send, number, method, heard):
    script = f"""
        import multiprocessing, clport.compiler.pipeline

        def endless(*_):
            os.write(os.open("alive", os.O_WRONLY), b"!")
            threading.Event().wait()

        clport.compiler.pipeline.open_program = endless
        multiprocessing.set_start_method("{method}", force=True)
    """
    with running([*IN_PLACE, "-j2"], script) as process:
        assert (heard(), heard()) == (b"!", b"!")
        send(process.pid, number)
        assert (process.wait(PATIENCE_S), heard()) == (status_for(number), b"")
        assert b"Traceback" not in process.stderr.read()


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("arguments", [["devices"], ["rewrite", "src/a.cl", "--verify"]], ids=lambda a: a[0])
def test_a_driver_that_hangs_ends_with_the_command(arguments, number, heard, tmp_path):
    hang = '-DFIRST=write(open("alive", O_WRONLY), "!", 1); pause()'
    driver = fake_driver(tmp_path / "hang.so", hang, "-include", "fcntl.h")
    with running(arguments, OCL_ICD_VENDORS=str(driver)) as process:
        assert heard() == b"!"
        process.send_signal(number)
        assert (process.wait(PATIENCE_S), heard()) == (status_for(number), b"")
