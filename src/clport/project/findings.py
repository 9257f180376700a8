"""The diagnostics about a tree that no single source's port can give."""

from collections.abc import Iterator

from clport.base.diagnostics import Code, Diagnostic, Severity, about_file
from clport.catalog.extensions import HINT
from clport.portfile import duties, parameter_options, stamp
from clport.project.include_graph import IncludeGraph
from clport.project.porting import Results
from clport.project.sources import Source
from clport.project.texts import Texts


def unnamed_includers(
    graph: IncludeGraph, results: Results, texts: Texts, severity: Severity
) -> list[Diagnostic]:
    """Returns a finding for each header that has an includer which needs porting and was not named."""
    served = {each for root in results if root.is_named for each in root.headers}
    named = {each.source for each in graph.inputs}
    found: dict[Source, Diagnostic] = {}
    for root in (each for each in results if not each.is_named and not each.is_current):
        is_port = root.source.stamp is not None
        for header in (each for each in root.headers if each in named or (is_port and each in texts.new)):
            if is_port or (header not in served and not header.stamp and HINT.search(header.text)):
                message = f"{root.source.path} includes this header and was not named, so it is not ported"
                advice = "name it too, or give --follow-includes"
                found.setdefault(
                    header, about_file(Code.PART_OF_PROGRAM, severity, header.path, message, advice)
                )
    return list(found.values())


def included_kernels(results: Results, texts: Texts) -> Iterator[Diagnostic]:
    """Yields a warning for each ported header with a kernel, which a host may also build alone."""
    roots = {root.source for root, result in results.items() if result.draft}
    message = "this file has a kernel, but another includes it, so built alone it is not ported"
    advice = "if a host builds it alone, move what the others need to a header"
    for source, text in texts.new.items():
        if source not in roots and source.has_kernel and text != source.text and stamp.find(text):
            yield about_file(Code.PART_OF_PROGRAM, "warning", source.path, message, advice)


def unmatched_parameters(name: str, results: Results, texts: Texts) -> tuple[Diagnostic, ...]:
    """Returns a warning for each `--image` or `--specialize` name that no file of the tree has."""
    roots = [root for root in results if root.is_named]
    found = (duty for root in roots for duty in duties.read(texts.of(root.source)))
    return parameter_options.unmatched(name, (each.options for each in roots), found)
