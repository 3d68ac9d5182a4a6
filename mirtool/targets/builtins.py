"""What library functions and intrinsics mean to a kernel's author, for a whole work-group and not one wave.

OpenCL's built-ins and the `__ockl_`, `__ocml_` and `__nv_` libraries mean the same on every target.
"""

import re
from functools import cache
from typing import Literal, NamedTuple

from mirtool.ir.model import Instruction
from mirtool.ir.operands import Integer


class Builtin(NamedTuple):
    """Positions count an instruction's operands."""

    # Between whom its result differs whatever its operands are. It is only suspected to if `is_vague`.
    differs: Literal["", "waves", "threads"] = ""
    is_vague: bool = False
    follows: tuple[int, ...] | None = None  # The operands that its result depends on, if not all.
    broadcasts: int | None = None  # Of this operand it takes one lane's value.
    segments: int | None = None  # Unless this one is below 256, it does so for each part of a wave.
    gives: str = ""  # An id or a size. If that names no axis and needs one, the first operand does.
    # Who has to reach it together. At "any barrier", threads may also meet those that are at another.
    meets: Literal["", "workgroup", "any barrier", "wave"] = ""
    mask: int | None = None  # It names the lanes that meet.
    names_lanes: bool = False  # Its result is the mask of the lanes that run it.
    guards: tuple[int, ...] = ()  # Threads meet only if they agree on these: a predicate, or a barrier's id.
    access: Literal["", "load", "store", "atomic"] = ""
    pointer: int = 0
    offset: tuple[int, int] | None = None  # An operand that is added, and its unit. 0 is the access's size.
    space: str = ""  # If the pointer's type does not say.
    size: int = 0  # Of the access, if no type says.
    ends_thread: bool = False
    yields_to_body: bool = False  # A user may well have a function of this name.


PLAIN = Builtin()
SAME = Builtin(follows=())
BARRIER = Builtin(follows=(), meets="workgroup")
OWN = Builtin("threads")
ATOMIC = Builtin("threads", access="atomic")
VOTE = Builtin("waves", follows=())
ACTIVE_MASK = VOTE._replace(names_lanes=True)
_NUMBERED = BARRIER._replace(guards=(0,))
_SHUFFLE = Builtin(is_vague=True)  # A butterfly of them gives all lanes the same.
_MATH = PLAIN._replace(yields_to_body=True)
_WITH_OUTPUT = _MATH._replace(access="store", pointer=-1)
_OPENCL_MATH = """
a?(?:cos|sin|tan)(?:h|pi)? atan2(?:pi)? cbrt ceil copysign erfc? exp(?:2|10|m1)? fabs fdim floor fma fmax fmin
fmod hypot ilogb ldexp [lt]gamma log(?:2|10|1p|b)? mad (?:max|min)(?:mag)? nan nextafter pow[nr]? remainder
rint rootn round r?sqrt trunc (?:half|native)_\\w+ abs(?:_diff)? (?:add|sub|mad)_sat r?hadd clamp c[lt]z
(?:mad|mul)(?:_hi|24) rotate upsample popcount degrees radians mix (?:smooth)?step sign cross dot
(?:fast_)?(?:distance|length|normalize) is(?:not)?equal is(?:greater|less)(?:equal)? islessgreater isfinite
isinf isnan isnormal is(?:un)?ordered signbit any all (?:bit)?select shuffle2? get_image_\\w+ read_image\\w+
convert_(?:u?(?:char|short|int|long)|half|float|double)\\w*
"""
_GET = "(?:__ockl_)?get_"
_SPIRV = "__spirv_BuiltIn"
_COLLECTIVE = r"__spirv_(?:ControlBarrier|Group(?!NonUniform)\w+)"  # The first operand says who takes part.
_WORKGROUP_SCOPES = (0, 1, 2)  # As SPIR-V numbers them: all devices, one device, and a work-group.
# Users name their own functions so too. What gives each thread its own id is safe to believe.
_COMMON_NAMES = r"barrier|prefetch|get_(?:group_id|(?:local|global)_(?:size|offset)|num_groups|work_dim)"

# The first pattern that matches all of a function's name, without its C++ mangling, holds.
_LIBRARY = {
    f"{_GET}local_id": OWN._replace(gives="workitem.id"),
    f"{_GET}global_id": OWN._replace(gives="global.id"),
    f"{_GET}group_id": Builtin(gives="workgroup.id"),
    f"{_GET}(?:enqueued_)?local_size": Builtin(gives="workgroup.size"),
    f"{_GET}num_groups": Builtin(gives="workgroup.count"),
    f"{_SPIRV}LocalInvocationId": OWN._replace(gives="workitem.id"),
    f"{_SPIRV}GlobalInvocationId": OWN._replace(gives="global.id"),
    f"{_GET}(?:global_size|global_offset|work_dim|max_sub_group_size|(?:enqueued_)?num_sub_groups)": PLAIN,
    f"{_SPIRV}(?:NumWorkgroups|(?:Enqueued)?WorkgroupSize|WorkgroupId|WorkDim|Global(?:Size|Offset))": PLAIN,
    f"{_SPIRV}(?:SubgroupMaxSize|Num(?:Enqueued)?Subgroups)|__nvvm_reflect": SAME,
    f"get_sub_group_id|{_SPIRV}SubgroupId": VOTE,
    f"get_sub_group_size|{_SPIRV}SubgroupSize": VOTE._replace(is_vague=True),  # The last may be smaller.
    f"get_sub_group_local_id|__ockl_lane_u32|{_SPIRV}SubgroupLocalInvocationId": OWN._replace(
        gives="lane.id"
    ),
    rf"{_GET}(?:local|global)_linear_id|get_sub_group_\w+_mask|__ockl_activelane_u32|{_SPIRV}\w+": OWN,
    _COLLECTIVE: OWN._replace(is_vague=True, meets="workgroup"),
    r"barrier|work_group_(?:barrier|any|all|broadcast|reduce_\w+)|__ockl_(?:wgred_\w+|grid_sync)": BARRIER,
    r"wait_group_events|async_work_group_(?:strided_)?copy|__syncthreads(?:_\w+)?": BARRIER,
    r"work_group_scan_\w+": OWN._replace(meets="workgroup"),
    "sub_group_barrier": SAME._replace(meets="wave"),
    r"sub_group_(?:non_uniform_)?(?:any|all(?:_equal)?|ballot|reduce_\w+)": VOTE,
    r"__ockl_wf(?:any|all|same|red)_\w+": VOTE,
    r"sub_group_(?:non_uniform_)?broadcast|__ockl_wfbcast_\w+": Builtin(follows=(1,), broadcasts=0),
    r"sub_group_broadcast_first": Builtin(follows=(), broadcasts=0),
    r"sub_group_(?:elect|inverse_ballot|\w*scan\w*)|__ockl_wfscan_\w+": OWN,
    r"sub_group_shuffle(?:_xor|_up|_down)?": _SHUFFLE,
    r"atomic_(?:work_item_fence|init)|(?:read_|write_)?mem_fence|__threadfence\w*|prefetch": SAME,
    r"atom(?:ic)?_\w+|atomic[A-Z]\w*|__ockl_atomic_\w+": ATOMIC._replace(yields_to_body=True),
    r"vloada?(?:_half)?\d*": Builtin(access="load", pointer=1, offset=(0, 0)),
    r"vstorea?(?:_half)?\d*(?:_rt.)?": Builtin(access="store", pointer=2, offset=(1, 0)),
    # These also store a result, through their last operand. `sincos` of CUDA has two, and so is not here.
    r"(?:__ocml_|__nv_)?(?:frexp|modf|remquo|lgamma_r)(?:f|_\w+)?": _WITH_OUTPUT,
    r"sincos|fract|__ocml_(?:sincos|fract)\w+": _WITH_OUTPUT,
    r"__ocml_\w+|__nv_(?!\w*sincos|\w*atomic|\w*_impl)\w+": PLAIN,
    r"__ockl_(?:[fsu]dot\d|(?:add_sat|sub_sat|c[lt]z|popcount|mul24|mul_hi|median3|bitrev)_\w+)": PLAIN,
    f"(?:{'|'.join(_OPENCL_MATH.split())})f?": _MATH,
}

_MASKED = Builtin(meets="wave", mask=0)
_BUFFER = r"amdgcn\.raw\.(?:ptr\.)?buffer\."
# The first pattern that matches the start of a name after its `llvm.` holds.
_INTRINSICS = {
    r"amdgcn\.(?:dispatch\.(?:ptr|id)|queue\.ptr|kernarg\.segment\.ptr|implicitarg\.ptr|groupstatic)": SAME,
    r"amdgcn\.(?:cluster\.(?:workgroup|id)|lds\.kernel\.id|s\.getpc)|r600\.read\.(?!tidig)|vscale": SAME,
    r"nvvm\.read\.ptx\.sreg\.(?:n?clusterid|cluster\.|nwarpid|nsmid|gridid|envreg|\w+_smem_size)": SAME,
    r"spv\.(?:group\.id|num\.|workgroup\.size|global\.|subgroup\.max|wave\.get\.lane\.count)": PLAIN,
    r"amdgcn\.(?:wave\.id|s\.get\.waveid|ballot|[if]cmp|wave\.reduce)|nvvm\.vote\.\w+$": VOTE,
    r"nvvm\.activemask": ACTIVE_MASK,
    r"spv\.(?:subgroup\.id|wave\.(?:all|any|ballot|active|reduce))|nvvm\.read\.ptx\.sreg\.warpid": VOTE,
    r"amdgcn\.readfirstlane": Builtin(follows=(), broadcasts=0),
    r"amdgcn\.readlane|spv\.wave\.readlane": Builtin(follows=(1,), broadcasts=0),
    r"amdgcn\.mbcnt\.lo": OWN._replace(gives="lanes.below.lo"),
    r"amdgcn\.mbcnt\.hi": OWN._replace(gives="lanes.below.hi"),
    r"(?:nvvm\.read\.ptx\.sreg\.|ptx\.read\.)laneid": OWN._replace(gives="lane.id"),
    r"nvvm\.(?:vote\.\w+|match\.all)\.sync": _MASKED._replace(differs="waves", follows=(0,)),
    r"nvvm\.redux\.sync": Builtin("waves", follows=(1,), meets="wave", mask=1),
    r"nvvm\.shfl\.sync\.idx": _MASKED._replace(follows=(0, 2, 3), broadcasts=1, segments=3),
    r"nvvm\.shfl\.sync\.\w+\.[if]32$|nvvm\.bar\.warp\.sync": _MASKED._replace(is_vague=True),
    r"nvvm\.(?:shfl|match\.any|elect)\.sync": _MASKED._replace(differs="threads"),
    r"nvvm\.(?:barrier\.n$|bar\.sync|barrier\.cta\.(?:sync|red\.\w+)\.aligned\.all)": _NUMBERED,
    r"nvvm\.(?:barrier0\.|barrier\.cluster\.wait\.aligned)|cuda\.syncthreads": BARRIER,
    r"amdgcn\.s\.(?:barrier\.wait|cluster\.barrier)$|spv\.group\.memory\.barrier\.with": BARRIER,
    r"amdgcn\.s\.barrier\.signal$": PLAIN,  # Its wait stands for the pair.
    r"nvvm\.barrier\.(?:sync$|cta\.(?:sync|red\.\w+)\.all)": _NUMBERED._replace(meets="any barrier"),
    r"nvvm\.barrier\.cluster\.wait": BARRIER._replace(meets="any barrier"),
    r"amdgcn\.endpgm|nvvm\.exit": Builtin(ends_thread=True),
    r"nvvm\.ld[gu]\.global": Builtin(access="load", space="global"),
    r"nvvm\.atomic\.|amdgcn\.(?:(?:global|flat)\.atomic|atomic\.(?:inc|dec)|ds\.f(?:add|min|max))": ATOMIC,
    r"masked\.load": Builtin(access="load"),
    r"masked\.store": Builtin(access="store", pointer=1),
    _BUFFER + r"load\.lds": Builtin(access="load", offset=(3, 1), space="global"),
    _BUFFER + r"load\.": Builtin(access="load", offset=(1, 1), space="global"),
    _BUFFER + r"store\.": Builtin(access="store", pointer=1, offset=(2, 1), space="global"),
    _BUFFER + r"atomic\.(?!cmpswap)": ATOMIC._replace(pointer=1, offset=(2, 1), space="global"),
}


def plain_name(symbol: str) -> str:
    """Of a function in no namespace, without its C++ mangling or parameters."""
    mangled = re.match(r"_Z(\d{1,4})", symbol)
    return symbol[mangled.end() :][: int(mangled[1])] if mangled else symbol.partition("(")[0]


@cache
def _library() -> re.Pattern[str]:
    return re.compile("|".join(f"({pattern})" for pattern in _LIBRARY))


@cache
def of_function(symbol: str) -> Builtin | None:
    found = _library().fullmatch(plain_name(symbol))
    if not found:
        return None
    builtin = [*_LIBRARY.values()][(found.lastindex or 0) - 1]
    return builtin._replace(yields_to_body=True) if re.fullmatch(_COMMON_NAMES, found[0]) else builtin


def of_call(call: Instruction) -> Builtin | None:
    builtin = of_function(call.callee)
    if builtin is _MATH and not call.shape.operands:
        return None
    if builtin is _LIBRARY[_COLLECTIVE]:
        scope = call.operand(0)
        if not isinstance(scope, Integer):
            return builtin._replace(meets="any barrier")
        return builtin if scope.value in _WORKGROUP_SCOPES else builtin._replace(meets="wave")
    return builtin


@cache
def of_intrinsic(name: str, operation: str) -> Builtin | None:
    """`operation` is its description's."""
    if operation.startswith(("workitem.id", "workgroup.", "wave.size")):
        return Builtin("threads" if operation.startswith("workitem") else "", gives=operation)
    name = name.removeprefix("llvm.")
    listed = (builtin for pattern, builtin in _INTRINSICS.items() if re.match(pattern, name))
    return next(listed, BARRIER if operation == "barrier" else None)
