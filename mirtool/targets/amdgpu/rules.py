"""AMDGPU's reasons for a verdict, which its intrinsics and its opcodes share."""

from mirtool.targets.rules import Rank, Rule, always_uniform, source

WORK_ITEM_ID = source("each lane has its own work-item id")
SCRATCH_CAST = source("on this processor a flat address of private memory holds the lane number")
LANE_NUMBER = source("it depends on the lane's place in the wave")
CROSS_LANE = source("it gives different lanes different parts of its input")
INACTIVE_LANES = source("it gives active and inactive lanes different values")
PIXEL = source("each lane interpolates its own pixel")
OWN_VALUE = source("it may give each lane its own value", Rank.POSSIBLE)
HALF_WAVE_SCALE = source("the two halves of a wave may take different scales", Rank.CAUTIOUS)
IF_FLAG = Rule(True, "its flag tells each lane whether it goes on", Rank.BY_CONTROL, uniform_results=(1,))
LOOP_FLAG = source("it tells each lane whether it leaves the loop", Rank.BY_CONTROL)
LANES_PART = Rule(True, "it turns some lanes off and leaves others on", Rank.BY_CONTROL, uniform_results=(0,))

CONTROL_MASK = always_uniform("a mask that steers EXEC is one scalar for the wave")
ONE_LANE = always_uniform("it hands one lane's value to the whole wave")
GATHERS_BITS = always_uniform("it gathers one bit from each lane into a scalar")
WAVE_STATE = always_uniform("it reads something that a wave has only one of")
