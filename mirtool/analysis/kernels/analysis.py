"""Put the steps together, for the kernels of a module that share a launch."""

from collections.abc import Iterator, Sequence

from mirtool.analysis.kernels.affine import Forms
from mirtool.analysis.kernels.body import Body, Node
from mirtool.analysis.kernels.calls import CallGraph
from mirtool.analysis.kernels.forms import Form
from mirtool.analysis.kernels.launch import Launch, launch_of
from mirtool.analysis.kernels.levels import Program
from mirtool.analysis.kernels.memory import Memory
from mirtool.analysis.kernels.pointers import Interface, Pointers
from mirtool.analysis.kernels.sources import add_sources, narrow_builtins
from mirtool.analysis.kernels.spaces import Spaces, name_of
from mirtool.analysis.kernels.strides import Site, address_of, sites_in
from mirtool.ir.module import Definition
from mirtool.targets.base import TargetOptions


class Analysis:
    """With `trusts_callers`, a function whose callers are not in the module gets uniform arguments."""

    def __init__(
        self, roots: Sequence[Body], launch: Launch, options: TargetOptions, trusts_callers: bool
    ) -> None:
        self.launch = launch
        self.graph = CallGraph(roots, options)
        bodies = self.bodies = self.graph.bodies
        interfaces: dict[Body, Interface] = {}
        memories: dict[Body, Memory] = {}
        for body in bodies:  # Callees first: a call does to its arguments what they do.
            pointers = Pointers(body, interfaces)
            interfaces[body], memories[body] = pointers.interface, Memory(body, pointers, memories)
        spaces = Spaces(memories, trusts_callers)  # It follows the reads, so ask it before they are settled.
        self.sites = {
            body: [(site, site.space or name_of(spaces.of(body, site.pointer))) for site in sites_in(body)]
            for body in bodies
        }
        for body, memory in memories.items():
            add_sources(body, memory, trusts_callers)
        spaces.settle_reads()
        self.forms: dict[Body, Forms] = {}
        self.addresses: dict[Site, tuple[Form, Node]] = {}  # Each with a node that depends on its atoms.
        for body in reversed(bodies):  # Callers first: an argument has the form that they pass.
            self._refine(body)
        for body in bodies:  # A callee may have added inputs to its calls.
            body.settle_users()
        self.results = Program(bodies, launch).results

    def _refine(self, body: Body) -> None:
        body.settle_users()
        known = self.forms[body] = Forms(body, self.launch, self.forms)
        known.refine()
        narrow_builtins(body, known, self.launch)
        for site, space in self.sites[body]:
            if space != "private":
                address = address_of(site, known)
                self.addresses[site] = address, body.add("use", site.instruction, address.values)
        for each, builtin in body.builtins.items():
            if builtin.guards:
                body.guards[each] = body.add("use", each, map(each.operand, builtin.guards))
        for each in self.graph.indirect_calls.get(body, ()):
            body.guards[each] = body.add("use", each, [each.operand(0)])
        for call in body.calls.values():
            for output in call.outputs:
                if output not in body.explained:
                    body.depend_only(output, ())
        known.finish()


def analyses(
    roots: Sequence[Definition],
    options: TargetOptions,
    size: tuple[int, ...],
    *,
    trusts_callers: bool = False,
) -> Iterator[Analysis]:
    """One for each launch."""
    groups: dict[Launch, list[Body]] = {}
    for definition in roots:
        body = Body(definition, options)
        if not body.target.why_all_uniform() or body.target.is_kernel:
            groups.setdefault(launch_of(body, size), []).append(body)
    for launch, bodies in groups.items():
        yield Analysis(bodies, launch, options, trusts_callers)
