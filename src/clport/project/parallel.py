"""Runs the ports of a tree on all processors."""

import gc
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from clport.base.diagnostics import internal
from clport.base.processes import STOP_SIGNALS, die_with_parent, stop_signals_blocked
from clport.project.roots import Result, Task, run

T = TypeVar("T")
R = TypeVar("R")

_UNCOLLECTED = 500_000
"""How many objects may pile up between collections, since a file's analyses leave some cycles behind."""
_MOST_ON_WINDOWS = 61
"""The most workers that a pool takes there."""


def processors() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def results(tasks: Sequence[Task], jobs: int) -> Iterator[tuple[int, Result]]:
    def crashed(task: Task, error: Exception) -> Result:
        return Result((internal(str(task.path), error),))

    return each_of(run, tasks, jobs, lambda task: len(task.text), crashed)


def each_of(
    work: Callable[[T], R],
    tasks: Sequence[T],
    jobs: int,
    size: Callable[[T], int],
    crashed: Callable[[T, Exception], R],
) -> Iterator[tuple[int, R]]:
    """Yields the index and the result of each task, as soon as it is done."""
    workers = min(jobs, len(tasks) // 2, _MOST_ON_WINDOWS if sys.platform == "win32" else jobs)
    if workers < 2 or not _has_semaphores():
        yield from enumerate(_run(work, task) for task in tasks)
        return
    waiting = sorted(range(len(tasks)), key=lambda index: -size(tasks[index]))
    while waiting:
        broken: dict[int, Exception] = {}
        yield from _in_pool(work, {index: tasks[index] for index in waiting}, workers, broken)
        waiting = [index for index in waiting if index in broken]
        # A worker that dies takes the pool with it. One worker alone shows which task is at fault.
        if waiting and workers == 1:
            index = waiting.pop(0)
            yield index, crashed(tasks[index], broken[index])
        workers = 1


def _has_semaphores() -> bool:
    """Returns whether a pool can be made. Android has no named semaphores, nor has Linux without /dev/shm."""
    try:
        import multiprocessing

        multiprocessing.Lock()
    except (ImportError, OSError):
        return False
    return True


def _in_pool(
    work: Callable[[T], R], tasks: dict[int, T], workers: int, broken: dict[int, Exception]
) -> Iterator[tuple[int, R]]:
    from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
    from multiprocessing import active_children

    others = set(active_children())
    pool = ProcessPoolExecutor(workers, initializer=_start, initargs=(gc.get_threshold(),))
    try:
        futures = {}
        with stop_signals_blocked():  # a new worker has the parent's handlers until `_start`
            for index, task in tasks.items():
                try:
                    futures[pool.submit(_run, work, task)] = index
                except BrokenExecutor as error:
                    broken[index] = error
        for future in as_completed(futures):
            index = futures.pop(future)
            try:
                yield index, future.result()
            except BrokenExecutor as error:
                broken[index] = error
    except BaseException:
        for worker in set(active_children()) - others:
            worker.kill()
            worker.join()
        pool.shutdown(wait=False)  # its thread may wait for the rest of a dead worker's result
        raise
    pool.shutdown()


def _start(threshold: tuple[int, int, int]) -> None:
    # The parent decides when to stop, but a broken pool ends its workers with SIGTERM.
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_DFL if each == signal.SIGTERM else signal.SIG_IGN)
    if hasattr(signal, "pthread_sigmask"):
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
    die_with_parent(os.getppid())
    threading.Thread(target=_exit_with_owner, daemon=True).start()
    gc.set_threshold(*threshold)


def _exit_with_owner() -> None:
    """Ends the worker when the pool's owner ends, which under a fork server is not its parent."""
    from multiprocessing import parent_process

    if owner := parent_process():
        owner.join()
        os._exit(1)


def _run(work: Callable[[T], R], task: T) -> R:
    result = work(task)
    if gc.get_count()[0] > _UNCOLLECTED:
        gc.collect(1)
    return result
