"""The verdicts of `inspect` against the simulator, and against themselves with variables put in memory."""

import re
from itertools import islice

import pytest

from mirtool import api
from mirtool.analysis.kernels import forms
from mirtool.analysis.kernels.body import Level
from mirtool.ir.model import Value
from mirtool.sim.values.bits import concatenate
from mirtool.sim.values.lanes import lanes_in

TARGET, WAVE = api.TargetOptions(cpu="gfx1030"), 32


def inspected(text, threads=WAVE):
    return api.inspect(api.parse(text), TARGET, workgroup_size=[threads])


def test_lanes_that_run_together_agree_on_what_is_not_divergent_and_addresses_have_their_stride():
    uniform = strides = 0
    for number in range(120):
        text = api.random_kernel(1, number)
        (found,) = inspected(text)
        levels = {each.line: found.result.level(each) for each in found.result.body.instructions}
        claims = {each.instruction.line: each.stride for each in found.accesses if each.stride is not None}
        for entry in api.simulate(api.parse(text).function(), TARGET, lanes=WAVE).run.trace:
            line, lanes = entry.step.instruction.line, lanes_in(entry.lanes)
            if levels[line] <= Level.WAVE:
                uniform += 1
                assert len(entry.targets) < 2 or not all(entry.targets.values()), (number, line)
                for value in map(concatenate, entry.outputs):
                    assert len({value.lane(lane).data for lane in lanes}) == 1 or value.shadow, (number, line)
            if line in claims:
                strides += 1
                address = concatenate(entry.inputs[-1])
                bases = {(address.lane(lane).data - claims[line] * lane) % 2**64 for lane in lanes}
                assert len(bases) == 1, (number, line)
    assert uniform > 3000 and strides > 500


def with_phis_in_memory(text):
    """What `reg2mem` would make of it."""
    slots = []
    for name, type, inputs in re.findall(r"  (%\w+) = phi (.*?) (\[ .*)", text):
        slots.append(f"  {name}.slot = alloca {type}, addrspace(5)\n")
        text = text.replace(
            f"{name} = phi {type} {inputs}", f"{name} = load {type}, ptr addrspace(5) {name}.slot"
        )
        for value, block in dict.fromkeys(re.findall(r"\[ (.*?), %(\w+) \]", inputs)):
            store = f"  store {type} {value}, ptr addrspace(5) {name}.slot\n"
            text = re.sub(rf"(?ms)^({block}:\n.*?)(^  (?:br|switch) )", rf"\1{store}\2", text, count=1)
    return text.replace("b0:\n", "b0:\n" + "".join(slots))


def test_variables_in_memory_hide_no_divergence_and_little_uniformity():
    same = total = 0
    for number in range(150):
        text = api.random_kernel(2, number)
        (plain,), (stored,) = inspected(text, 64), inspected(with_phis_in_memory(text), 64)
        if all(cycle.is_reducible for cycle in plain.result.cycles):
            for first, second in zip(plain.branches, stored.branches, strict=True):
                assert (second.level > Level.WAVE) >= (first.level > Level.WAVE), number
                same, total = same + (first.level == second.level), total + 1
    assert total > 200 and same > 0.95 * total


@pytest.mark.parametrize(
    "name",
    sorted(forms.BINARY - {"eq", "ne"} - {n for n in forms.BINARY if n[1:] in ("lt", "le", "gt", "ge")}),
)
def test_a_form_is_what_the_operation_computes(name):
    """On `scale * n + id` and a constant, where nothing wraps."""
    ids, n, decided = tuple(range(0, 130, 3)), Value("n"), 0
    for scale in (0, 1, 16, 64, 256):
        x = forms.add(forms.multiply(forms.atom(n), forms.number(scale)), forms.Form({(): ids}))
        for constant in (1, 3, 5, 16, 31, 64, -16):
            if result := forms.binary(name, x, forms.number(constant), 32, 32):
                decided += 1
                for value in (0, 1, 7):
                    wanted = forms.binary(
                        name,
                        forms.Form({(): tuple(scale * value + i for i in ids)}),
                        forms.number(constant),
                        64,
                        64,
                    )
                    got = forms.each_of(
                        lambda a, b, value=value: a * value + b, result.terms.get((n,), 0), result.constant
                    )
                    has_sign = constant < 0 and name[0] == "u"
                    assert has_sign or (name == "shl" and constant > 16) or got == wanted.constant, (
                        scale,
                        constant,
                    )
    assert decided


def test_the_tables_are_what_the_simulator_computes():
    for name in sorted(forms.BINARY):
        for constant in (3, -5):
            is_compare, is_call = (
                name in ("eq", "ne") or name[1:] in ("lt", "le", "gt", "ge"),
                name[1:] in ("min", "max"),
            )
            code = (
                f"call i8 @llvm.{name}.i8(i8 %x, i8 {constant})"
                if is_call
                else f"{'icmp ' * is_compare}{name} i8 %x, {constant}"
            )
            text = f"""define amdgpu_kernel void @f() {{
              %id = call i32 @llvm.amdgcn.workitem.id.x()
              %wide = mul i32 %id, 9
              %x = trunc i32 %wide to i8
              %r = {code}
              ret void
            }}"""
            width = 1 if is_compare else 8
            x = forms.Form({(): tuple(forms.signed(9 * lane, 8) for lane in range(WAVE))})
            form = forms.binary(name, x, forms.number(constant), 8, width)
            wanted = api.simulate(api.parse(text).function(), TARGET, lanes=WAVE).values("%r")
            got = form and [
                *islice(forms.entries(forms.wrapped(form.constant, width, as_signed=False)) * WAVE, WAVE)
            ]
            assert got == wanted or (got is None and wanted == [None] * WAVE), (name, constant)


def test_depth_of_calls_needs_no_deep_stack():
    chain = "".join(
        f"define i32 @f{k}(i32 %x) {{\n%a = call i32 @f{k + 1}(i32 %x)\n"
        f"%b = call i32 @f{k + 1}(i32 %a)\nret i32 %b\n}}\n"
        for k in range(1500)
    )
    text = f"""{chain}define i32 @f1500(i32 %x) {{
      call void @llvm.amdgcn.s.barrier()
      ret i32 %x
    }}
    define amdgpu_kernel void @k() {{
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %same = call i32 @f0(i32 %id)
      %c = trunc i32 %same to i1
      br i1 %c, label %some, label %all
    some:
      call i32 @f0(i32 0)
      br label %all
    all:
      ret void
    }}"""
    (hazard,) = api.hazards(api.parse(text))
    assert len(hazard.meeting.path) == 1502 and hazard.is_certain
