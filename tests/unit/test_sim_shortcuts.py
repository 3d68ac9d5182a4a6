"""Whatever the simulator puts off or passes over, it must end as if it had not."""

import random
from collections import Counter
from itertools import islice

import pytest
from running import ir, mir, results

from mirtool import api
from mirtool.sim import schedule
from mirtool.validate import stores
from mirtool.validate.verify import reference

G = "ptr addrspace(1)"
TYPES = {1: "i8", 2: "i16", 4: "i32", 8: "i64"}


def kernel(lines):
    head = [
        f"define amdgpu_kernel void @f({G} %p, i32 %n) {{",
        "entry:",
        "%id = call i32 @llvm.amdgcn.workitem.id.x()",
    ]
    return ir("\n".join([*head, *lines, "ret void", "}"]))


def pointer(name, stride, offset):
    return [
        f"%m{name} = mul i32 %id, {stride}",
        f"%o{name} = add i32 %m{name}, {offset}",
        f"%p{name} = getelementptr i8, {G} %p, i32 %o{name}",
    ]


def store(name, size, stride, offset, value, below=64):
    """By the lanes below that one."""
    return [
        *pointer(name, stride, offset),
        f"%c{name} = icmp ult i32 %id, {below}",
        f"br i1 %c{name}, label %then{name}, label %after{name}",
        f"then{name}:",
        f"store {TYPES[size]} {value % (1 << 8 * size)}, {G} %p{name}, align 1",
        f"br label %after{name}",
        f"after{name}:",
    ]


@pytest.mark.parametrize("seed", range(30))
def test_a_load_finds_the_last_store_of_each_byte(seed):
    rng, lines, wanted = random.Random(seed), [], {}
    model = [bytearray(24) for _ in range(4)]
    for name, offset in enumerate((0, 8, 16)):
        lines += store(f"z{name}", 8, 32, offset, 0)
    for name in range(150 if seed == 0 else 14):  # The first has more stores than may wait.
        size, offset = rng.choice([*TYPES]), rng.randrange(17)
        if rng.random() < (0.02 if seed == 0 else 0.35):
            lines += [*pointer(name, 32, offset), f"%r{name} = load {TYPES[size]}, {G} %p{name}, align 1"]
            wanted[f"%r{name}"] = [int.from_bytes(own[offset : offset + size], "little") for own in model]
        else:
            value, below = rng.getrandbits(8 * size), rng.choice((1, 3, 4))
            lines += store(name, size, 32, offset, value, below)
            for own in model[:below]:
                own[offset : offset + size] = value.to_bytes(size, "little")
    lines += [*pointer("l", 32, 8), f"%last = load i64, {G} %pl"]
    wanted["%last"] = [int.from_bytes(own[8:16], "little") for own in model]
    simulation = api.simulate(kernel(lines), lanes=4)
    assert {name: simulation.values(name) for name in wanted} == wanted


def test_runs_with_the_same_words_leave_the_same_bytes(monkeypatch):
    rng, tally, at_a_glance = random.Random(0), Counter(), stores.have_same_words
    monkeypatch.setattr(stores, "have_same_words", lambda *_: False)
    for _ in range(400):
        strides = rng.choice(((16,), (16,), (12,), (0,), (4, 16), (7,)))
        made = [
            (
                rng.choice((1, 2, 4, 4, 8)),
                rng.choice(strides),
                rng.choice((0, 1, 3, 4, 4, 8, 12)),
                rng.getrandbits(64),
                rng.choice((3, 64, 64)),
            )
            for _ in range(3)
        ]
        others = rng.sample(made, 3)
        if rng.random() < 0.2:
            others[0] = (*others[0][:3], 5, others[0][4])
        functions = [stores_of(*side) for side in (made, others)]
        before, after = (reference(function, api.TargetOptions(), 32, lanes=8) for function in functions)
        launch = before.launch(before.recipe(0))
        runs = before.run(launch), after.run(launch)
        tally[
            at_a_glance(*(run.memory.results for run in runs)),
            stores.compare_stores(*runs) is None,
            made == others,
        ] += 1
    assert not (tally[True, False, False] or tally[True, False, True] or tally[False, True, True])
    assert tally[True, True, False] > 40 and tally[False, False, False] > 100


def stores_of(*made):
    return kernel(line for k, each in enumerate(made) for line in store(k, *each))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ([(4, 16, 0, 1), (4, 4, 12, 2)], [(4, 4, 12, 2), (4, 16, 0, 1)]),  # They meet in lane 1 only.
        ([(8, 16, 0, 1), (4, 16, 0, 2)], [(8, 16, 0, 1), (4, 16, 0, 3)]),
    ],
)
def test_stores_that_overlap_count_in_their_order(before, after):
    assert api.verify(stores_of(*before), stores_of(*after), lanes=2).outcome == "counterexample"


@pytest.mark.parametrize(
    ("old", "new"),
    [("i32 1,", "i32 2,"), ("%o0 = add i32 %m0, 0", "%o0 = add i32 %m0, 4"), ("%id, 5", "%id, 4")],
)
def test_a_volatile_store_counts_though_it_is_overwritten(old, new):
    text = stores_of((4, 0, 0, 1, 5), (8, 0, 0, 7)).source.text.replace("store i32", "store volatile i32")
    before, after = (api.parse(each).function() for each in (text, text.replace(old, new)))
    assert api.verify(before, after).outcome == "counterexample"


def test_a_lane_that_has_left_a_loop_keeps_its_last_value():
    lines = f"""
        br label %loop
      loop:
        %i = phi i32 [ 0, %entry ], [ %next, %loop ]
        %next = add i32 %i, 1
        store i32 %next, {G} %p
        %seen = load i32, {G} %p
        %c = icmp eq i32 %i, %id
        br i1 %c, label %exit, label %loop
      exit:
        %r = add i32 %seen, 0"""
    assert results(kernel([lines]), "%r", lanes=4) == [1, 2, 3, 4]


def loop(body, condition):
    return kernel(
        [
            "br label %loop",
            "loop:",
            "%i = phi i32 [ 0, %entry ], [ %next, %latch ]",
            "%next = add i32 %i, 1",
            "%odd = trunc i32 %i to i1",
            "br i1 %odd, label %side, label %latch",
            "side:",
            "br label %latch",
            "latch:",
            *body.split("; "),
            f"br i1 {condition}, label %exit, label %loop",
            "exit:",
        ]
    )


def first_run(function):
    return next(iter(reference(function, api.TargetOptions(), 32)))


def test_a_loop_whose_exit_never_changes_is_cut_short():
    run = first_run(loop("%c = icmp eq i32 %id, 3", "%c"))
    assert (run.ending, run.steps < 500) == ("step bound", True)


def test_a_loop_whose_state_comes_round_again_is_cut_short():
    body = "%a = phi i32 [ 0, %entry ], [ %b, %loop ]\n%b = xor i32 %a, 1\n%c = icmp eq i32 %b, 2"
    run = first_run(kernel(["br label %loop", "loop:", body, "br i1 %c, label %exit, label %loop", "exit:"]))
    assert (run.ending, run.steps < 500) == ("step bound", True)


@pytest.mark.parametrize(
    "body",
    [
        "%c = icmp eq i32 %i, 200",
        "%s = lshr i32 %i, 7; %c = icmp ne i32 %s, 0",  # For long, only the counter changes.
        f"%s = lshr i32 %i, 7; store i32 %s, {G} %p; %l = load i32, {G} %p; %c = icmp ne i32 %l, 0",
        "%s = lshr i32 %i, 7; %r = call i32 @g(i32 %s); %c = icmp ne i32 %r, 0",
        "%k = icmp ult i32 %i, 200; call void @llvm.amdgcn.kill(i1 %k); %c = icmp eq i32 %id, -1",
        "%q = phi i32 [ %i, %side ], [ 0, %loop ]; %c = icmp ugt i32 %q, 200",
    ],
)
def test_a_long_loop_that_ends_is_not(body):
    function = loop(body, "%c")
    text = function.source.text + "\ndefine i32 @g(i32 %x) {\nret i32 %x\n}"
    run = first_run(api.parse(text).function("f"))
    assert (run.ending, run.steps > 1000) == ("finished", True)


def two_diamonds(first, second, sides, latch):
    """A counter's loop. Each diamond has a condition, and a block on its side."""
    lines = [
        "br label %top0",
        "top0:",
        "%i = phi i32 [ 0, %entry ], [ %next, %top2 ]",
        "%next = add i32 %i, 1",
    ]
    for k, condition in enumerate((first, second)):
        lines += [*condition.split("; "), f"br i1 %c{k}, label %side{k}, label %top{k + 1}", f"side{k}:"]
        lines += [*sides[k].split("; "), f"top{k + 1}:", f"%took{k} = phi i1 [ 1, %side{k} ], [ 0, %top{k} ]"]
    return kernel([*lines, *latch.split("; "), "exit:"])


def test_nor_is_one_whose_exit_depends_on_the_path_inside():
    conditions = (
        f"%r{k} = urem i32 %next, {period}; %c{k} = icmp eq i32 %r{k}, 0" for k, period in enumerate((13, 15))
    )
    latch = "%c = and i1 %took0, %took1; br i1 %c, label %exit, label %top0"
    assert (
        first_run(two_diamonds(*conditions, ["br label %top1", "br label %top2"], latch)).ending == "finished"
    )


def test_nor_is_one_whose_exits_only_other_lanes_have_come_to():
    first = "%late = icmp eq i32 %i, 200; %is0 = icmp eq i32 %id, 0; %not0 = xor i1 %is0, 1"
    first += "; %c0 = or i1 %late, %not0"
    sides = ["br i1 %is0, label %exit, label %top1", "br i1 %not0, label %exit, label %top2"]
    function = two_diamonds(first, "%c1 = or i1 %late, %is0", sides, "br label %top0")
    assert first_run(function).ending == "finished"


def test_a_loop_that_has_lost_its_exit_is_a_counterexample():
    before = loop(f"store volatile i32 %i, {G} %p; %c = icmp eq i32 %i, 40", "%c")
    after = api.parse(before.source.text.replace("%i, 40", "%id, -1")).function()
    assert api.verify(before, after, lanes=1).outcome == "counterexample"


def random_graph(rng):
    """Each block may branch on the id, on the argument, or on a counter that some edges reset."""
    count, lines = 5, ["br label %b0"]
    targets = [
        (rng.randrange(count), min(k + 1, count) if rng.random() < 0.8 else rng.randrange(count))
        for k in range(count)
    ]
    for k, (first, second) in enumerate(targets):
        sources = [source for source, pair in enumerate(targets) for target in pair if target == k]
        inputs = {source: rng.choice((f"%n{source}",) * 3 + ("0",)) for source in sources}
        edges = [f"[ {inputs[source]}, %b{source} ]" for source in sources] + ["[ 0, %entry ]"] * (k == 0)
        lines += [
            f"b{k}:",
            f"%i{k} = phi i32 {', '.join(edges)}" if edges else f"%i{k} = add i32 0, 0",
            f"%n{k} = add i32 %i{k}, 1",
            f"%x{k} = add i32 {rng.choice(('%id', '%n', '0'))}, {rng.choice((f'%n{k}', f'%n{k}', '0'))}",
            f"%c{k} = icmp ult i32 %x{k}, {rng.choice((2, 5, 40, 90))}",
            f"br i1 %c{k}, label %b{first}, label %b{second}",
        ]
    return kernel([*lines, f"b{count}:"])


def test_the_same_runs_finish_with_no_watch_for_endless_loops(monkeypatch):
    def runs():
        rng = random.Random(1)
        trials = (
            reference(random_graph(rng), api.TargetOptions(), 32, lanes=4, max_steps=2000) for _ in range(250)
        )
        return [(run.ending, run.steps) for each in trials for run in islice(each, 2)]

    watched = runs()
    monkeypatch.setattr(schedule, "_STEPS_UNWATCHED", 1 << 30)
    unwatched = runs()
    assert [ending for ending, _ in watched] == [ending for ending, _ in unwatched]
    assert sum(old != new for old, new in zip(watched, unwatched, strict=True)) > 20
    assert sum(ending == "finished" and steps > 300 for ending, steps in watched) > 10


@pytest.mark.parametrize("seed", range(20))
def test_a_register_keeps_what_each_lane_last_wrote(monkeypatch, seed):
    rng, model = random.Random(seed), [[0] * 4 for _ in range(2)]
    lines = [f"$vgpr{k} = V_MOV_B32_e32 0, implicit $exec" for k in range(2)]
    for step in range(24):
        mask, target, source = rng.randrange(16), rng.randrange(2), rng.randrange(2)
        if seed % 2:  # The lanes take turns, and none reads, so that the writes pile up.
            mask, target, source = 1 << (step % 3 if step else 3), 0, 1
        lines += [
            f"$exec_lo = S_MOV_B32 {mask}",
            f"$vgpr{target} = V_ADD_U32_e32 {step + 1}, $vgpr{source}, implicit $exec",
        ]
        model[target] = [model[source][k] + step + 1 if mask >> k & 1 else model[target][k] for k in range(4)]
    lines += [f"$sgpr{4 * k + lane} = V_READLANE_B32 $vgpr{k}, {lane}" for k in range(2) for lane in range(4)]
    lines += ["$exec_lo = S_MOV_B32 15"]
    function = mir("".join(f"\n    {line}" for line in [*lines, "S_ENDPGM 0"]) + "\n")
    registers = []
    action = schedule.Wave.set_exec

    def noting(wave, mask):
        registers.append(wave.registers)
        action(wave, mask)

    monkeypatch.setattr(schedule.Wave, "set_exec", noting)
    trials = reference(function, api.TargetOptions(cpu="gfx1030"), 32)
    assert next(iter(trials)).ending == "finished"  # With no trace, which would read every lane at each step.
    assert [registers[-1][f"$sgpr{k}"].data for k in range(8)] == [*model[0], *model[1]]


@pytest.mark.parametrize("lanes", [1, 64])
def test_a_store_to_the_kernels_arguments_is_undefined_behaviour(lanes):
    lines = f"""
        %s = call ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
        %g = addrspacecast ptr addrspace(4) %s to ptr
        %f = addrspacecast {G} %p to ptr
        %c = icmp ult i32 %id, {lanes}
        %q = select i1 %c, ptr %g, ptr %f
        store i32 1, ptr %q"""
    run = first_run(kernel([lines]))
    assert (run.ending, run.reason) == ("undefined behaviour", "it writes a constant")


def test_a_store_below_a_variable_of_unknown_size_is_not():
    text = kernel([f"%q = getelementptr i32, {G} @g, i32 -1", f"store i32 1, {G} %q"]).source.text
    function = api.parse(f"{text}\n@g = external addrspace(1) global [0 x i32]\n").function()
    assert first_run(function).ending == "finished"


def test_a_number_has_the_width_of_its_own_named_type():
    lines = [f"store %A 5, {G} %p", f"store i64 -1, {G} %p", f"store %B 5, {G} %p", f"%r = load i64, {G} %p"]
    text = "%A = type i32\n%B = type i64\n" + kernel(lines).source.text
    assert results(api.parse(text).function(), "%r", lanes=1) == [5]


def test_arguments_lie_in_their_segment_with_noise_between_them():
    function = ir(
        """define amdgpu_kernel void @f(i8 %a, i32 %b) {
          %s = call ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
          %whole = load i64, ptr addrspace(4) %s
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %p = getelementptr i32, ptr addrspace(4) %s, i32 %id
          %each = load i32, ptr addrspace(4) %p
          ret void
        }"""
    )
    options = {"given": {"%a": [7], "%b": [9]}, "lanes": 2}
    (whole, _), each = (results(function, name, **options) for name in ("%whole", "%each"))
    assert (whole & 255, whole >> 32) == (7, 9) and whole & 0xFFFF_FF00
    assert each == [whole & 0xFFFF_FFFF, 9]
