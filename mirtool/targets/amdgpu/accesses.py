"""What the name of one of AMDGPU's memory opcodes says about its access."""

import re

from mirtool.targets.description import Access

_SIZES = {"BYTE": 8, "SHORT": 16, "DWORD": 32}
_PLAIN = (
    r"(?:S_|G_AMDGPU_(?:S_)?)?(?:GLOBAL_|FLAT_|SCRATCH_|BUFFER_|DS_)?(?P<kind>LOAD|STORE|READ|WRITE)"
    r"(?P<pair>2(?P<far>ST64)?)?"
    r"(?:_(?P<sign>[SU]?)(?P<word>BYTE|SHORT|DWORD)(?:X(?P<count>\d+))?|_(?P<letter>[BIU])(?P<bits>\d+))?"
    r"(?P<half>_D16(?:_HI)?)?(?P<rest>.*)"
)
_ATOMIC = (
    r"(?:(?:G_AMDGPU_)?(?:GLOBAL|FLAT|BUFFER)_ATOMIC|DS)_(?P<pair>PK_)?(?P<name>COND_SUB|SUB_CLAMP|[A-Z]+)(?:_RTN)?"
    r"(?:_(?P<letter>BF|[BFIU])(?P<bits>\d+))?(?P<double>_X2)?(?P<rest>.*)"
)
_ADDRESSING = r"(?:_(?:SADDR|SVS|ST|OFFSET|OFFEN|IDXEN|BOTHEN|ADDR64|VBUFFER|IMM|SGPR|RTN|[a-z][a-z0-9]*))*"
_UPDATES = {
    **{name: name.lower() for name in ("ADD", "SUB", "AND", "OR", "XOR", "SMIN", "SMAX", "UMIN", "UMAX")},
    **{"SWAP": "xchg", "WRXCHG": "xchg", "INC": "uinc_wrap", "DEC": "udec_wrap", "COND_SUB": "usub_cond"},
    **{"CSUB": "usub.sat", "SUB_CLAMP": "usub.sat", "FADD": "fadd", "FMIN": "minnum", "FMAX": "maxnum"},
    **{"CMPSWAP": "cmpxchg", "CMPSTORE": "cmpxchg", "CMPST": "rev.cmpxchg"},
    **{"ADD_F": "fadd", "MIN_F": "minnum", "MAX_F": "maxnum", "MIN_I": "smin", "MAX_I": "smax"},
    **{"MIN_U": "umin", "MAX_U": "umax", "ADD_BF": "fadd"},
}


def access_of(opcode: str) -> Access | None:
    """None for those that do more than move bytes, such as a load with a format."""
    is_generic = opcode.startswith("G_")
    if (found := re.compile(_PLAIN).fullmatch(opcode)) and re.compile(_ADDRESSING).fullmatch(found["rest"]):
        bits = int(found["bits"] or _SIZES.get(found["word"], 0) * int(found["count"] or 1))
        if bits or is_generic:
            return Access(
                "load" if found["kind"] in ("LOAD", "READ") else "store",
                bits,
                is_signed=found["sign"] == "S" or found["letter"] == "I",
                half={"_D16": "lo", "_D16_HI": "hi"}.get(found["half"], ""),
                pair_stride=bits // 8 * (64 if found["far"] else 1) if found["pair"] else 0,
                modes=frozenset(found["rest"].split("_")),
            )
    if (found := re.compile(_ATOMIC).fullmatch(opcode)) and re.compile(_ADDRESSING).fullmatch(found["rest"]):
        name, letter = found["name"], found["letter"] or ""
        operation = _UPDATES.get(f"{name}_{letter}") or _UPDATES.get(name)
        bits = 32 if found["pair"] else 64 if found["double"] else int(found["bits"] or 32 * (not is_generic))
        packed = {"F": "half", "BF": "bfloat"}.get(letter, "") if found["pair"] else ""
        if operation:
            return Access(operation, bits, packed=packed, modes=frozenset(found["rest"].split("_")))
    return None


def access_of_intrinsic(stem: str) -> Access | None:
    """The buffer intrinsics, and atomics that later releases have as `atomicrmw`. Their types give the
    size."""
    if old := re.match(r"(?:(?:global|flat)\.atomic|ds|atomic)\.(fadd|fmin|fmax|inc|dec|csub)\b", stem):
        return Access(_UPDATES[old[1].upper()], 0)
    found = re.fullmatch(
        r"(raw|struct|s)\.(?:ptr\.)?(?:atomic\.)?buffer\.(load|store|atomic\.([a-z.]+?)(?:\.u32)?)", stem
    )
    if not found:
        return None
    operation = _UPDATES.get(found[3].upper().replace(".", "_")) if found[3] else found[2]
    return Access(operation, 0, modes=frozenset({found[1]})) if operation else None
