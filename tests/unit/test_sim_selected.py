"""Selected instructions, with the results that the ISA guides give."""

import pytest
from running import mir, results

ONE, TWO, HALF_ONE, HALF_TWO = 0x3F80_0000, 0x4000_0000, 0x3C00, 0x4000


def last(code, name="$vgpr2", cpu="gfx900", lanes=1):
    body = "".join(f"\n    {line}" for line in [*code.split("; "), "S_ENDPGM 0"])
    found = results(mir(body + "\n"), name, cpu, lanes=lanes)
    return found[0] if lanes == 1 else found


@pytest.mark.parametrize(
    ("x", "y", "instruction", "wanted"),
    [
        (3, 10, "V_SUBREV_U32_e32 $vgpr0, $vgpr1", 7),
        (3, 10, "V_SUB_U32_e64 $vgpr0, $vgpr1, 1", 0),
        (33, 10, "V_LSHLREV_B32_e32 $vgpr0, $vgpr1", 20),
        (0xFF80_0000, 2, "V_MUL_I32_I24_e32 $vgpr0, $vgpr1", 0xFF00_0000),
        (0xF0, 4, "V_BFE_I32_e64 $vgpr0, $vgpr1, 4", 0xFFFF_FFFF),
        (0x1122_3344, 0x5566_7788, "V_PERM_B32_e64 $vgpr0, $vgpr1, 202178820", 0x00FF_7744),
        (1, 0x8000_0000, "V_ALIGNBIT_B32_e64 $vgpr0, $vgpr1, 31", 3),
        (0, 0, "V_FFBH_U32_e32 $vgpr0", 0xFFFF_FFFF),
        (0b1100, 0b1010, "V_BITOP3_B32_e64 $vgpr0, $vgpr1, 0, 16", 0b0100),
        # Modifiers
        (ONE, TWO, "V_ADD_F32_e64 1, $vgpr0, 0, $vgpr1, 0, 0", ONE),
        (ONE, TWO | 1 << 31, "V_MUL_F32_e64 0, $vgpr0, 2, $vgpr1, 0, 3", ONE),
        (TWO, TWO, "V_ADD_F32_e64 0, $vgpr0, 0, $vgpr1, 1, 0", ONE),
        (0x4F80_0000, 0, "V_CVT_I32_F32_e32 $vgpr0", 0x7FFF_FFFF),
        # 16 bits
        (0x1_FFFF, 0x1_0002, "V_ADD_U16_e32 $vgpr0, $vgpr1", 1),
        (0x0001_FFFF, 0x0002_0002, "V_PK_ADD_U16 8, $vgpr0, 8, $vgpr1, 0, 0, 0, 0, 0", 0x0003_0001),
        (
            HALF_TWO << 16 | HALF_ONE,
            HALF_ONE,
            "V_PK_MUL_F16 6, $vgpr0, 0, $vgpr1, 0, 0, 0, 0, 0",
            0xBC00_4000,
        ),
        (HALF_TWO << 16, ONE, "V_FMA_MIX_F32 12, $vgpr0, 0, $vgpr1, 0, 0, 0, 0, 0", TWO),
        (0x0300, 0x8000_0000, "V_ADD_U32_sdwa 0, $vgpr0, 16, $vgpr1, 0, 6, 0, 1, 3", 0xFFFF_FF83),
        (
            1,
            0x1234,
            "V_ADD_U32_sdwa 0, $vgpr0, 0, $vgpr0, 0, 1, 2, 6, 6, implicit $vgpr1(tied-def 0)",
            0x0234,
        ),
    ],
)
def test_the_vector_alu(x, y, instruction, wanted):
    assert last(f"$vgpr0 = V_MOV_B32_e32 {x}; $vgpr1 = V_MOV_B32_e32 {y}; $vgpr2 = {instruction}") == wanted


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        ("$sgpr0 = S_ADD_U32 -1, 2, implicit-def $scc; $sgpr2 = S_ADDC_U32 5, 0, implicit $scc", 6),
        ("$sgpr0 = S_MIN_I32 -1, 2, implicit-def $scc; $sgpr2 = S_CSELECT_B32 5, 6, implicit $scc", 5),
        ("$sgpr0 = S_AND_B32 1, 2, implicit-def $scc; $sgpr2 = S_CSELECT_B32 5, 6, implicit $scc", 6),
        ("$sgpr0 = S_MOVK_I32 65535; S_CMPK_LT_I32 $sgpr0, 0, implicit-def $scc; $sgpr2 = COPY $scc", 1),
        ("$sgpr2 = S_BFE_U32 4660, 524292, implicit-def $scc", 0x23),
        ("$sgpr0_sgpr1 = S_LSHL_B64 3, 32, implicit-def $scc; $sgpr2 = COPY $sgpr1", 3),
        ("$vgpr0 = V_WRITELANE_B32 9, 40, $vgpr0; $sgpr2 = V_READLANE_B32 $vgpr0, 40", 9),
        (
            "$sgpr0 = S_MOV_B32 4; SI_SPILL_S32_SAVE $sgpr0, %stack.0; $sgpr0 = S_MOV_B32 5; "
            "$sgpr2 = SI_SPILL_S32_RESTORE %stack.0",
            4,
        ),
    ],
)
def test_the_scalar_alu(code, wanted):
    assert last(code, "$sgpr2") == wanted


LANE = "$vgpr0 = V_MBCNT_LO_U32_B32_e64 -1, 0"


@pytest.mark.parametrize(
    ("code", "wanted"),
    [
        (
            "V_CMP_GT_U32_e32 2, $vgpr0, implicit-def $vcc; "
            "$vgpr2 = V_CNDMASK_B32_e32 7, $vgpr0, implicit $vcc",
            [0, 1, 7, 7],
        ),
        (
            "$vgpr1 = V_ADD_CO_U32_e32 -2, $vgpr0, implicit-def $vcc; "
            "$vgpr2, $vcc = V_ADDC_U32_e64 5, 0, $vcc, 0",
            [5, 5, 6, 6],
        ),
        (
            "$vgpr2 = V_MOV_B32_e32 9; V_CMPX_LT_U32_nosdst_e32 1, $vgpr0, implicit-def $exec; "
            "$vgpr2 = COPY $vgpr0",
            [9, 9, 2, 3],
        ),
        (
            "$vgpr2 = V_MOV_B32_e32 9; $vgpr2 = V_ADD_U32_dpp $vgpr2, $vgpr0, $vgpr0, 273, 15, 15, 0",
            [9, 1, 3, 5],
        ),
        (
            "$vgpr2 = V_MOV_B32_e32 9; $vgpr0, $vgpr2 = V_DUAL_MOV_B32_e32_X_MOV_B32_e32_gfx11 "
            "$vgpr2, $vgpr0",
            [0, 1, 2, 3],
        ),
        (
            "$vgpr2 = COPY $vgpr0; $vgpr2_hi16 = V_MOV_B16_t16_e64 0, 1, 0; "
            "$vgpr2 = V_LSHRREV_B32_e32 1, $vgpr2",
            [0x8000, 0x8000, 0x8001, 0x8001],
        ),
        (
            "$vgpr1 = V_MOV_B32_e32 9; $m0 = S_MOV_B32 1; "
            "$vgpr2 = V_MOVRELS_B32_e32 undef $vgpr0, implicit $m0, implicit $vgpr0_vgpr1",
            [9] * 4,
        ),
        (
            "$vgpr1 = V_LSHLREV_B32_e32 2, $vgpr0; "
            "DS_WRITE2_B32_gfx9 $vgpr1, $vgpr0, $vgpr1, 0, 4, 0; "
            "$vgpr2 = DS_READ_B32_gfx9 $vgpr1, 8, 0",
            [2, 3, 0, 4],
        ),
        (
            "SCRATCH_STORE_BYTE_ST $vgpr0, 3, 0; $vgpr2 = V_MOV_B32_e32 7; "
            "$vgpr2 = SCRATCH_LOAD_UBYTE_D16_HI_ST 3, 0, $vgpr2",
            [7, 0x1_0007, 0x2_0007, 0x3_0007],
        ),
    ],
)
def test_what_differs_between_lanes(code, wanted):
    assert last(f"{LANE}; {code}", lanes=4) == wanted


def test_the_high_half_of_a_16_bit_result_is_zero_only_before_gfx10():
    code = "$vgpr2 = V_LSHLREV_B16_e64 1, 3"
    assert (last(code), last(code, cpu="gfx1030")) == (6, None)
