"""What every pass is given, and the little that one pass leaves for a later one."""

from dataclasses import dataclass, field

from clport.analysis.study import Kernel, Study
from clport.analysis.uniformity import Level
from clport.analysis.unit import Routine, Unit
from clport.caching import cached_property
from clport.diagnostics import Code, Report
from clport.duties import Duty
from clport.edits.expansions import Expansions
from clport.edits.model import Edits
from clport.options import Options
from clport.passes.boards import Board
from clport.syntax.branches import Branches
from clport.syntax.lines import Line
from clport.syntax.source import File
from clport.targets import TARGETS, WARP, Target
from clport.targets.fit import ADRENO, NO_SHUFFLE


@dataclass
class Job:
    unit: Unit
    study: Study
    options: Options
    report: Report
    may_divide: bool = False
    """Whether a conflict among builds should be raised, so that they can be ported apart."""
    ragged: set[Routine] = field(default_factory=set)
    """Kernels whose control flow is not known, and that must run on the hardware's own sub-groups."""
    withheld: set[Routine] = field(default_factory=set)
    """Kernels that could not be ported, in branches that other builds do without."""
    barred: set[str] = field(default_factory=set)
    """Built-ins that a pasted name could be, and that would be wrong in a ragged kernel."""
    covered: frozenset[Line] = frozenset()
    """Branches that were read before the template was divided, and so belong to some version."""
    converged: dict[Routine, Edits] = field(default_factory=dict)
    """How each function that reaches an exchange was changed, for `scan` to report."""
    scratch: dict[Routine, int] = field(default_factory=dict)
    """The bytes of local memory that each kernel was given, likewise."""
    overwritten: set[File] = field(default_factory=set)
    """Files whose port no longer holds all of the original's code."""
    supplements: set[str] = field(default_factory=set)
    """Templates in `shims/supplements` that the port needs, each as `name` or `name:argument`."""
    claims: set[str] = field(default_factory=set)
    """Extensions of which the port must know whether the compiler itself has them."""
    has_hoisted: bool = False
    """Whether the original has a variable below kernel scope, which Intel's compiler refuses."""
    duties: list[Duty] = field(default_factory=list)
    boards: dict[Routine, Board] = field(default_factory=dict)
    """What each function publishes."""
    packs: dict[Routine, frozenset[int]] = field(default_factory=dict)
    """The kernels whose work-groups the host may pack, with the axes along which it may."""

    def items_of(self, kernel: Kernel) -> int | None:
        """The most work-items in a work-group as it is launched."""
        return self.options.pack if kernel.routine in self.packs else kernel.geometry.items

    def is_restructured(self, routine: Routine) -> bool:
        return routine in self.converged and any(
            each.changes_tokens for each in self.converged[routine].tokens
        )

    def ask(self, duty: Duty, offset: int) -> None:
        self.duties.append(duty)
        message = f"the host of `{duty.kernel}` must {duty.text}"
        self.report.note(Code.DUTY, offset, message, "with pyopencl, `clport.host.launch` sees to that")

    @property
    def target(self) -> Target:
        return TARGETS[self.options.target]

    @property
    def is_for_adreno(self) -> bool:
        return self.options.fit is not None and ADRENO in self.options.fit.switches

    @cached_property
    def promises_hardware(self) -> bool:
        """Not where the profile shows that a kernel which relies on it would refuse to run."""
        fit = self.options.fit
        if self.options.non_uniform:
            return False  # a short work-group is not laid out as the hardware's sub-groups are
        if not fit or self.target.name != "khr":
            return self.target.promises_hardware
        sizes = {kernel.geometry.size for kernel in self.study.kernels.values()}
        return NO_SHUFFLE not in fit.switches and (fit.widest is None or sizes <= {None, fit.widest})

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.unit.program, self.unit.configurations)

    @cached_property
    def expansions(self) -> Expansions:
        return Expansions(self.unit.configurations, self.unit.program)

    @cached_property
    def tolerated(self) -> Level:
        """The most that control flow may vary around an exchange. Only warps let sub-groups part."""
        sizes = (kernel.geometry.size or WARP for kernel in self.study.kernels.values())
        is_in_warps = self.target.name == "nvidia" and max(sizes, default=0) <= WARP
        return Level.SUB_GROUP if is_in_warps and not self.options.non_uniform else Level.GROUP
