"""Reports diagnostics about a file that is a port, or is about to become one."""

from clport.base.diagnostics import Code, Diagnostic, Report, Severity
from clport.base.source import Sources
from clport.options import Options
from clport.portfile import stamp
from clport.portfile.raw_strings import unwrap
from clport.portfile.unport import OneWayError, has_edited_shims, loses_edits, restored, shims_of
from clport.targets.features import INTEL_SIZES


def about_port(name: str, text: str, severity: Severity, message: str, advice: str) -> tuple[Diagnostic, ...]:
    """Returns a CP106 diagnostic at the port's stamp."""
    found, report = stamp.find(text), Report(Sources(name, text))
    report.add(Code.EDITED_PORT, severity, found.offset if found else 0, message, advice)
    return report.diagnostics


def other_target(name: str, text: str, found: stamp.Stamp, options: Options) -> tuple[Diagnostic, ...]:
    """Returns a warning if a target is named, and the intact port is for another."""
    is_for_target = (found.target, found.features) == (options.target, options.features)
    if is_for_target or not options.has_target or _adapts(found, options):
        return ()
    is_auto_as_local = options.target == "auto" and options.changes_signatures
    if is_auto_as_local and (found.target, found.features) == ("local", options.features):
        return ()
    which = "another profile of " * (found.target_name == options.target_name)
    message = f"this is already a port for {which}`{found.target_name}`, and is left as it is"
    is_one_way = stamp.ONE_WAY in found.facts
    advice = "port the original instead" if is_one_way else "run `clport restore` on it, and port the result"
    return about_port(name, text, "warning", message, advice)


def _adapts(found: stamp.Stamp, options: Options) -> bool:
    """Returns whether it is an `auto` port that suits the target.

    `auto` goes by what the compiler claims, so it does not avoid the faults that a profile records.
    """
    if found.target != "auto" or not options.profile:
        return found.target == "auto"
    from clport.targets.choice import has_faulty_sub_groups

    has_usual_sizes = not options.features or set(INTEL_SIZES).issubset(options.features.sizes)
    return has_usual_sizes and not found.features and not has_faulty_sub_groups(options.profile)


def one_way(name: str, text: str, error: OneWayError, severity: Severity) -> tuple[Diagnostic, ...]:
    """Returns the finding for an edited port whose original cannot be recovered."""
    message = f"this port or a header of it was edited, and it cannot be ported again: {error}"
    found = stamp.find(text)
    is_header = found and stamp.HEADER in found.facts
    advice = "name the files that include it" if is_header else recovery_advice(text)
    return about_port(name, text, severity, message, advice)


def recovery_advice(text: str) -> str:
    """Returns what the user can do about a port whose original cannot be recovered."""
    found = stamp.find(text)
    if found and found.format not in stamp.FORMATS:
        return "use the version of clport that made it"
    if found and stamp.ONE_WAY in found.facts:
        return "take its original from version control if you have no copy, and make any edit there"
    return "correct that in this file; rename any name of your own that starts with `CLPORT_` or `clport_`"


def changed_meanwhile(name: str) -> Diagnostic:
    message = "this file changed after clport read it, so it and the files that include it are left alone"
    return Diagnostic(Code.UNREADABLE.value, "error", message, "run clport again", name)


def lost_original(name: str, old: str, new: str) -> tuple[Diagnostic, ...]:
    """Returns an error unless `new`, which is to replace `old`, gives back the same original exactly."""
    try:
        if restored(new) == restored(old):
            return ()
        reason = "it has lines that clport would take for its own"
    except OneWayError as error:
        reason = str(error)
    message = f"this file is not ported in place, since its original could not be restored: {reason}"
    advice = "rename what starts with `CLPORT_` or `clport_`, or use -o"
    return (Diagnostic(Code.EDITED_PORT.value, "error", message, advice, name),)


def lost_edits(name: str, old: str, new: str) -> tuple[Diagnostic, ...]:
    """Returns an error if `old` is a port with an edit in clport's own lines, which `new` lacks."""
    if old != new and has_edited_shims(old):
        message = "the shims in this port were edited, and the edit would be dropped"
        advice = f"move the edit below the shims, or to drop it, delete `{stamp.TOP} ...,` from the stamp"
        return about_port(name, old, "error", message, advice)
    if not loses_edits(unwrap(old)[0], unwrap(new)[0]):
        return ()
    if (found := stamp.find(old)) and stamp.COPIES in found.facts:
        message = "a branch that clport wrote was edited, and the edit would be dropped"
        advice = f"make it in the original's branch, then delete `{stamp.COPIES} ...,` from the stamp"
    else:
        message = "a branch that tests one of clport's macros would be dropped"
        advice = "remove that branch, or test a macro of your own"
    return about_port(name, old, "error", message, advice)


def unchecked_shims(name: str, old: str, new: str) -> tuple[Diagnostic, ...]:
    """Returns a warning if `old` is an edited port whose shims have no checksum, and `new` lacks them."""
    found = stamp.find(old)
    if not found or found.is_intact or stamp.TOP in found.facts:
        return ()
    shims = shims_of(old)
    if not shims or stamp.digest(shims) == stamp.digest(shims_of(new)):
        return ()
    message = "this port was edited, and its stamp has no checksum of its shims: any edit in them is dropped"
    advice = f"if you edited above `{stamp.END.strip()}`, make that edit again below it"
    return about_port(name, old, "warning", message, advice)
