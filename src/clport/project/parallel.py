"""Runs the ports of a tree on all processors."""

import gc
import os
import signal
from collections.abc import Iterator, Sequence

from clport.diagnostics import internal
from clport.project.roots import Result, Task, run


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def results(tasks: Sequence[Task], jobs: int) -> Iterator[tuple[int, Result]]:
    """Each with the index of its task, as soon as it is done."""
    workers = min(jobs, len(tasks) // 2)
    if workers < 2:
        yield from enumerate(map(_run, tasks))
        return
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed

    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(gc.get_threshold(),))
    try:
        largest_first = sorted(range(len(tasks)), key=lambda index: -len(tasks[index].text))
        futures = {pool.submit(_run, tasks[index]): index for index in largest_first}
        for future in as_completed(futures):
            index = futures.pop(future)
            try:
                yield index, future.result()
            except BrokenExecutor as error:
                yield index, Result((internal(str(tasks[index].path), error),))
    finally:
        pool.shutdown(cancel_futures=True)


def _start(threshold: tuple[int, int, int]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    gc.set_threshold(*threshold)


def _run(task: Task) -> Result:
    result = run(task)
    gc.collect(1)  # a file's tokens and nodes form cycles, and would pile up over a tree
    return result
