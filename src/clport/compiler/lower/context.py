"""What every pass is given, and the little that one pass leaves for a later one."""

from dataclasses import dataclass, field

from clport.base.caching import cached_property
from clport.base.diagnostics import Code, Report
from clport.base.source import File
from clport.compiler.analysis.results import AnalysisResults, Kernel
from clport.compiler.analysis.uniformity import Level
from clport.compiler.edits import Edits
from clport.compiler.lower.staging.buffers import StagingBuffer
from clport.compiler.sema.unit import Function, Unit
from clport.compiler.variability.expansions import Expansions
from clport.options import Options
from clport.portfile.duties import Duty
from clport.syntax.branches import Branches
from clport.syntax.lines import Line
from clport.targets import TARGETS, WARP, Target
from clport.targets.features import ADRENO, NO_SHUFFLE


@dataclass
class PassContext:
    unit: Unit
    analysis: AnalysisResults
    options: Options
    report: Report
    may_divide: bool = False
    """Whether a conflict among builds should be raised, so that they can be ported apart."""
    unpredicated: set[Function] = field(default_factory=set)
    """Kernels whose control flow is not known, and that must run on the hardware's own sub-groups."""
    withheld: set[Function] = field(default_factory=set)
    """Kernels that could not be ported, in branches that other builds do without."""
    barred: set[str] = field(default_factory=set)
    """Built-ins that a pasted name could be, and that would be wrong in a ragged kernel."""
    covered: frozenset[Line] = frozenset()
    """Branches that were read before the template was divided, and so belong to some version."""
    converged: dict[Function, Edits] = field(default_factory=dict)
    """How each function that reaches an exchange was changed, for `scan` to report."""
    scratch: dict[Function, int] = field(default_factory=dict)
    """The bytes of local memory that each kernel was given, likewise."""
    overwritten: set[File] = field(default_factory=set)
    """Files whose port no longer holds all of the original's code."""
    polyfills: set[str] = field(default_factory=set)
    """Templates in `shims/supplements` that the port needs, each as `name` or `name:argument`."""
    claims: set[str] = field(default_factory=set)
    """Extensions of which the port must know whether the compiler itself has them."""
    has_hoisted: bool = False
    """Whether the original has a variable below kernel scope, which Intel's compiler refuses."""
    duties: list[Duty] = field(default_factory=list)
    buffers: dict[Function, StagingBuffer] = field(default_factory=dict)
    """What each function publishes."""
    packs: dict[Function, frozenset[int]] = field(default_factory=dict)
    """The kernels whose work-groups the host may pack, with the axes along which it may."""

    def items_of(self, kernel: Kernel) -> int | None:
        """The most work-items in a work-group as it is launched."""
        return self.options.pack if kernel.function in self.packs else kernel.geometry.items

    def is_restructured(self, function: Function) -> bool:
        return function in self.converged and any(
            each.changes_tokens for each in self.converged[function].tokens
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
        return self.options.features is not None and ADRENO in self.options.features.switches

    @cached_property
    def promises_hardware(self) -> bool:
        """Not where the profile shows that a kernel which relies on it would refuse to run."""
        features = self.options.features
        if self.options.non_uniform:
            return False  # a short work-group is not laid out as the hardware's sub-groups are
        if not features or self.target.name != "khr":
            return self.target.promises_hardware
        sizes = {kernel.geometry.size for kernel in self.analysis.kernels.values()}
        return NO_SHUFFLE not in features.switches and (
            features.widest is None or sizes <= {None, features.widest}
        )

    @cached_property
    def branches(self) -> Branches:
        return Branches(self.unit.program, self.unit.configurations)

    @cached_property
    def expansions(self) -> Expansions:
        return Expansions(self.unit.configurations, self.unit.program)

    @cached_property
    def tolerated(self) -> Level:
        """The most that control flow may vary around an exchange. Only warps let sub-groups part."""
        sizes = (kernel.geometry.size or WARP for kernel in self.analysis.kernels.values())
        is_in_warps = self.target.name == "nvidia" and max(sizes, default=0) <= WARP
        return Level.SUB_GROUP if is_in_warps and not self.options.non_uniform else Level.GROUP
