"""Ports the roots of a tree in parallel, and drops the results that a concurrent edit has made stale."""

from collections.abc import Collection

from clport.base.diagnostics import unreadable
from clport.compiler.compilation import checksum
from clport.compiler.confinement import refusals
from clport.portfile.checks import changed_meanwhile, other_target
from clport.project import parallel
from clport.project.include_graph import IncludeGraph, Root
from clport.project.request import Progress, Request
from clport.project.roots import Result, Task
from clport.project.sources import Source, SourceCache

Results = dict[Root, Result]


def port_roots(graph: IncludeGraph, request: Request, progress: Progress) -> Results:
    """Returns the result of each root. Preprocessing corrects the graph's guess of which files are roots."""
    results = _port(graph.roots, graph, request, progress)
    # A file with kernels that only dead branches include is a program of its own after all.
    reached = {root.source for root in results}
    for root, result in results.items():
        is_known = result.draft or result.original is not None
        reached.update(map(graph.cache.get, result.included) if is_known else root.headers)
    unreached = [each for each in graph.inputs if each.source not in reached and each.source.has_kernel]
    results |= _port(unreached, graph, request, progress)
    # And one that a macro names in an `#include` is a header.
    included: set[Source] = set()
    for root, result in results.items():
        found = [each for each in map(graph.cache.get, result.included) if each is not root.source]
        root.headers = list(dict.fromkeys(root.headers + found))
        included.update(found if result.draft else ())
    return {root: each for root, each in results.items() if root.source not in included}


def _port(roots: list[Root], graph: IncludeGraph, request: Request, progress: Progress) -> Results:
    known = {root: _result_without_porting(root, graph.cache) for root in roots}
    results = {root: each or Result() for root, each in known.items()}
    waiting = [root for root, each in known.items() if not each]
    tasks = [_task(root, graph, request) for root in waiting]
    if tasks:
        progress(0, len(tasks))
    for done, (index, result) in enumerate(parallel.results(tasks, request.jobs or parallel.processors())):
        results[waiting[index]] = result
        progress(done + 1, len(tasks))
    return results


def _task(root: Root, graph: IncludeGraph, request: Request) -> Task:
    source = root.source
    only_guards = request.only_guards and not source.stamp
    return Task(
        source.path,
        source.text,
        root.options,
        graph.scope,
        request.is_check,
        only_guards,
        request.with_remarks,
    )


def _result_without_porting(root: Root, cache: SourceCache) -> Result | None:
    """Returns the result of a root that is unnamed, unreadable or current, or None if it must be ported."""
    source = root.source
    if not root.is_named:
        return Result()
    if source.fault:
        return Result((unreadable(str(source.path), source.fault),))
    is_suspect = cache.may_lead_outside(source, root.options.include_dirs)
    if is_suspect and (refused := refusals(str(source.path), source.text, root.options)):
        return Result(refused)
    if source.stamp and root.is_current:
        return Result(other_target(str(source.path), source.text, source.stamp, root.options))
    return None


def read_differently(results: Results, cache: SourceCache) -> set[Source]:
    """Returns the headers whose text a worker found to differ from the text in the cache."""
    read = ((cache.get(path), seen) for each in results.values() for path, seen in each.checksums.items())
    return {each for each, seen in read if not each.fault and checksum(each.text) != seen}


def drop_changed(results: Results, changed: Collection[Source]) -> None:
    """Replaces with errors the results of the files that have changed, and of all that include them."""
    for root in (each for each in results if each.is_named):
        if found := [each for each in (root.source, *root.headers) if each in changed]:
            results[root] = Result(tuple(changed_meanwhile(str(each.path)) for each in found))
