"""A `Host` in a child process, replaced when a variant crashes it, hangs it or spoils its context."""

import contextlib
import pickle
import subprocess
import threading

from clport.device.process import child_command


class VariantError(Exception):
    pass


class Remote:
    """This runs a `Host` in a child process.

    `prefix` goes before the child's command, and `settings` go to `Host.start`.
    """

    def __init__(self, prefix, environment, settings, limit_s):
        self._command = [*prefix, *child_command(f"{__package__}.host", "serve")]
        self._environment, self._settings, self._limit_s = environment, settings, limit_s
        self._process, self._built = None, set()

    def build(self, case, variant):
        if not self._process:
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
            self._process = subprocess.Popen(self._command, env=self._environment, **pipes)
            self._ask("start", *self._settings)
        if (case.name, variant) not in self._built:
            self._ask("build", case, variant)
            self._built.add((case.name, variant))

    def check(self, case, variant):
        self.build(case, variant)
        if fault := self._ask("check", case, variant):
            raise VariantError(f"wrong result: {fault}")

    def time(self, case, variant):
        self.build(case, variant)
        return self._ask("time", case, variant)

    def stop(self):
        if self._process:
            self._process.kill()
            with contextlib.suppress(BrokenPipeError), self._process:
                pass  # closes the pipes, and waits
        self._process, self._built = None, set()

    def _ask(self, method, *arguments):
        process = self._process
        watchdog = threading.Timer(self._limit_s, process.kill)
        watchdog.start()
        try:
            pickle.dump((method, arguments), process.stdin)
            process.stdin.flush()
            value, error = pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            self.stop()
            raise VariantError(f"{method}: the process died, or took over {self._limit_s:g} s") from None
        finally:
            watchdog.cancel()
        if error and method != "build":
            self.stop()
        if error:
            raise VariantError(f"{method}: {error}")
        return value
