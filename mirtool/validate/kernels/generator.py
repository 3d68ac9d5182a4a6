"""Draw a kernel.

Each has its own mix of types, operations and control flow, and leaves the rest out. That finds more faults
than one mix of everything does (Groce et al., "Swarm Testing", 2012).
"""

from collections import defaultdict
from random import Random
from typing import NamedTuple

from mirtool.analysis.cfg.cycles import Cycles
from mirtool.validate.kernels import operations
from mirtool.validate.kernels.graphs import Topology, random_graph, skeleton
from mirtool.validate.kernels.kernel import Block, Kernel, Operand, Statement, type_of
from mirtool.validate.kernels.operations import ARGUMENTS, OPERATIONS, SLOTS, Operation

_TYPES = {"i8": 0.2, "i16": 0.3, "i64": 0.55, "v2i16": 0.12, "v4i8": 0.06, "v2i32": 0.06}
_TYPES |= {"f16": 0.15, "f32": 0.2, "f64": 0.05}
_FAMILIES = {"shifts": 0.5, "division": 0.12, "bits": 0.3, "limits": 0.3, "carries": 0.25, "loads": 0.4}
_FAMILIES |= {"arrays": 0.2, "together": 0.25, "lanes": 0.15}
_FREE = ("trunc", "zext", "bitcast", "fneg", "extractelement")
_FEW_REGISTERS = ('"amdgpu-num-vgpr"="24"', '"amdgpu-num-sgpr"="32"')


class Mix(NamedTuple):
    topology: Topology
    types: list[str]
    families: list[str]
    statements: int  # In a block, at most.
    variables: int  # Of each type.
    flags: float  # The share of statements that compute an `i1`.
    copies: float  # The share that only copy a variable.
    carried: int  # How many phis of each loop are read after it.
    free_arms: float  # The share of blocks that have nothing but one cast.
    divergence: float  # The share of variables that may depend on the work-item.
    has_one_exit: bool
    has_switches: bool
    shares_counter: bool
    has_pressure: bool  # It has more live values than registers.

    @staticmethod
    def drawn(rng: Random) -> "Mix":
        """Some are all about arithmetic, and most about control flow."""
        is_arithmetic, has_pressure = rng.random() < 0.2, rng.random() < 0.02
        boost = 1.8 if is_arithmetic else rng.choice((0.3, 0.6, 1))
        return Mix(
            Topology.drawn(rng, rng.randint(1, 3) if is_arithmetic else rng.randint(3, 11)),
            ["i32", *(type for type, chance in _TYPES.items() if rng.random() < chance * max(boost, 1))],
            ["basic", *(name for name, chance in _FAMILIES.items() if rng.random() < chance * boost)],
            statements=rng.choice((12, 24)) if is_arithmetic or has_pressure else rng.choice((1, 2, 4)),
            variables=20 if has_pressure else rng.choice((2, 2, 3)),
            flags=0.15 if is_arithmetic else rng.choice((0.2, 0.5)),
            copies=rng.choice((0, 0.15)),
            carried=rng.choice((0, 1, 2, 2)),
            free_arms=rng.choice((0, 0.3, 0.6)),
            divergence=rng.choice((0, 0.3, 0.3, 0.5, 0.5, 0.9)),
            has_one_exit=rng.random() < 0.6,
            has_switches=rng.random() < 0.45,
            shares_counter=rng.random() < 0.3,
            has_pressure=has_pressure,
        )


def random_kernel(seed: int, number: int = 0) -> Kernel:
    """It depends on nothing but the two numbers."""
    rng = Random(f"{seed}/{number}")
    return _Generator(rng, Mix.drawn(rng)).kernel()


class _Generator:
    def __init__(self, rng: Random, mix: Mix) -> None:
        self._rng, self._mix = rng, mix
        types = ["i1", *mix.types]
        self._variables = [f"{type}.{k}" for type in types for k in range(mix.variables)]
        # The others are computed only from each other. They diverge all the same where lanes join.
        self._divergent = {"i32.id", *(each for each in self._variables if rng.random() < mix.divergence)}
        self._written = [*(each for each in ARGUMENTS if type_of(each) in types), "i32.id"]
        self._counters: list[str] = []
        self._slot = 0
        self._weights = defaultdict[str, float](lambda: rng.expovariate(1) ** 2)  # Of each name.
        self._operations: dict[str, dict[str, list[Operation]]] = {}  # By result and by name.
        for each in OPERATIONS:
            if each.family in mix.families and {each.result or "i1", *each.operands} <= {*types}:
                self._operations.setdefault(each.result, {}).setdefault(each.name, []).append(each)

    def kernel(self) -> Kernel:
        rng, mix, graph = self._rng, self._mix, self._graph()
        function = skeleton(graph)
        cycles = Cycles(function)
        blocks: list[Block] = []
        # A header keeps what these have at the start of a turn, its latches change them, and the exit shows
        # both.
        headers = sorted(
            {target for k, successors in enumerate(graph) for target in successors if target <= k}
        )
        carried = {
            header: rng.sample(self._variables[: mix.variables + 1], mix.carried) for header in headers
        }
        self._counters = [
            self._counter(k) for k, successors in enumerate(graph) if min(successors, default=k + 1) <= k
        ]
        for index, successors in enumerate(graph):
            is_in_cycle = any(True for _ in cycles.around(function.blocks[index]))
            statements = [] if index else [self._assign(each, False) for each in self._variables]
            statements += [
                Statement(operations.copy(type_of(v)), f"{v}.old", (v,)) for v in carried.get(index, ())
            ]
            if index and successors and rng.random() < mix.free_arms:
                statements += self._free_statement()
            else:
                statements += [self._statement(is_in_cycle) for _ in range(rng.randint(0, mix.statements))]
            for variable in (v for target in successors if target <= index for v in carried.get(target, ())):
                statements.insert(rng.randint(0, len(statements)), self._assign(variable, True))
            if not successors:
                shown = rng.sample(self._variables, min(len(self._variables), SLOTS, 2 * mix.variables + 2))
                statements += map(
                    self._store,
                    [*shown, *dict.fromkeys(f"{v}.old" for each in carried.values() for v in each)],
                )
            blocks.append(self._block(index, statements, successors))
            if blocks[-1].counter and not mix.shares_counter and rng.random() < 0.7:
                before = rng.randrange(min(successors))
                reset = Statement(operations.copy("i32"), blocks[-1].counter, (0,))
                blocks[before] = blocks[before]._replace(statements=(*blocks[before].statements, reset))
        return Kernel(tuple(blocks), _FEW_REGISTERS * mix.has_pressure)

    def _graph(self) -> list[list[int]]:
        """Each block that branches has a way forward, which comes first."""
        graph = random_graph(self._rng, self._mix.topology)
        graph += [[]] * bool(graph[-1])
        for index, successors in enumerate(graph[:-1]):
            ahead = [each for each in successors if each > index]
            if not ahead and (successors or self._mix.has_one_exit):
                ahead = [self._rng.choice([index + 1, len(graph) - 1])]
            graph[index] = ahead[:1] + [each for each in successors if each not in ahead[:1]]
            if self._mix.has_switches and successors and self._rng.random() < 0.3:
                graph[index].append(self._rng.randrange(index + 1, len(graph)))
        return graph

    def _counter(self, index: int) -> str:
        return f"i32.count{index * (not self._mix.shares_counter)}"

    def _test(self, result: str, is_uniform: bool) -> Statement:
        mask = self._rng.choice((1, 1, 2, 3, 4, 6))
        return Statement(operations.TEST, result, (self._operand("i32", is_uniform, constants=0), mask))

    def _block(self, index: int, statements: list[Statement], successors: list[int]) -> Block:
        rng = self._rng
        is_switch = len(successors) > 2 or (self._mix.has_switches and rng.random() < 0.2)
        block = Block((), tuple(successors), 1, is_switch and len(successors) > 1, rng.random() < 0.5)
        if len(successors) > 1:
            is_uniform = rng.random() >= self._mix.divergence
            selector: Operand = f"i{32 if is_switch else 1}.branch{index}"
            place = rng.choice((len(statements), rng.randint(0, len(statements))))
            if is_switch:
                source = self._operand("i32", is_uniform, constants=0)
                statements.insert(
                    place, Statement(operations.binary("and", "i32"), str(selector), (source, 3))
                )
            elif rng.random() < self._mix.flags:
                selector = self._operand("i1", is_uniform, constants=0)
            else:
                statements.insert(place, self._test(str(selector), is_uniform))
            block = block._replace(selector=selector)
        if any(each <= index for each in successors):
            limit = rng.randint(2, 3) if rng.random() < 0.7 else self._operand("i32", rng.random() < 0.5, 0)
            block = block._replace(counter=self._counter(index), limit=limit, counts_first=rng.random() < 0.5)
            if not is_switch and rng.random() < 0.4:
                block = block._replace(selector=int(not block.is_inverted))
        return block._replace(statements=tuple(statements))

    def _statement(self, is_in_cycle: bool) -> Statement:
        rng, roll = self._rng, self._rng.random()
        if roll < 0.15:
            return self._store(rng.choice(self._variables))
        if roll < 0.3 and "" in self._operations:
            return self._applied(rng.choice(self._operations[""]["store.private"]), "", False)
        type = "i1" if rng.random() < self._mix.flags else rng.choice(self._mix.types)
        variable, other = (f"{type}.{k}" for k in rng.sample(range(self._mix.variables), 2))
        if rng.random() < self._mix.copies:
            return Statement(operations.copy(type), variable, (other,))
        return self._assign(variable, is_in_cycle)

    def _free_statement(self) -> list[Statement]:
        """One that costs nothing, and that the compiler will therefore move about."""
        free = [each for named in self._operations.values() for name in _FREE for each in named.get(name, ())]
        usable = [each for each in free if "i1" not in (each.result, *each.operands)]
        if not usable:
            return []
        operation = self._rng.choice(usable)
        return [
            self._applied(operation, f"{operation.result}.{self._rng.randrange(self._mix.variables)}", False)
        ]

    def _assign(self, variable: str, is_in_cycle: bool) -> Statement:
        if type_of(variable) == "i1" and self._rng.random() < 0.4:
            self._written.append(variable)
            return self._test(variable, variable not in self._divergent)
        named = self._operations[type_of(variable)].values()
        allowed = [each for each in named if not (is_in_cycle and each[0].family == "together")]
        for _ in range(4):  # The compiler would only fold what has no variable.
            # A name with many forms, as comparisons have, comes up more often.
            (forms,) = self._rng.choices(
                allowed, [len(each) ** 0.5 * self._weights[each[0].name] for each in allowed]
            )
            statement = self._applied(self._rng.choice(forms), variable, variable not in self._divergent)
            if forms[0].name == "copy" or forms[0].implicit or str in map(type, statement.operands):
                break
        self._written.append(variable)
        return statement

    def _applied(self, operation: Operation, result: str, is_uniform: bool) -> Statement:
        chances = [
            0.6
            if k in operation.guards or operation.name == "copy"
            else 0.4
            if k
            else 0.1 * (len(operation.operands) > 1)
            for k in range(len(operation.operands))
        ]
        operands = (
            self._operand(type, is_uniform, p) for type, p in zip(operation.operands, chances, strict=True)
        )
        return Statement(operation, result, tuple(operands))

    def _store(self, variable: str) -> Statement:
        self._slot += 1
        return Statement(operations.store(type_of(variable)), "", (self._slot % SLOTS, variable))

    def _operand(self, type: str, is_uniform: bool, constants: float) -> Operand:
        """Often what has just been computed, so that there are chains for the compiler to combine."""
        rng = self._rng
        if type == "i32" and not is_uniform and rng.random() < 0.2:
            return "i32.id"
        if type == "i32" and self._counters and rng.random() < 0.25:
            return rng.choice(self._counters)
        known = [v for v in self._written if type_of(v) == type and not (is_uniform and v in self._divergent)]
        if not known or rng.random() < constants:
            return self._constant(type)
        return rng.choice(known[-2:] if rng.random() < 0.4 else [*dict.fromkeys(known)])

    def _constant(self, type: str) -> int:
        rng, width = self._rng, operations.width_of(type)
        power = 1 << (
            rng.randrange(width) if rng.random() < 0.5 else min(rng.choice((7, 8, 15, 16, 24, 31, 32)), width)
        )
        number = rng.choice(
            (rng.randint(-2, 9), rng.randint(0, 3), power, power - 1, -power, rng.getrandbits(width))
        )
        if type in operations.VECTORS and rng.random() < 0.5:
            return rng.getrandbits(64)
        return operations.splat(number, type)
