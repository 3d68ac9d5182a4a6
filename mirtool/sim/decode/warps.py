"""NVIDIA's votes and shuffles. Each lane names its partners in a mask, and they have to be there."""

from collections.abc import Sequence

from mirtool.sim.decode.lanes import from_lanes
from mirtool.sim.decode.site import Site, handles
from mirtool.sim.program import Action, Place
from mirtool.sim.values.bits import Bits, select
from mirtool.sim.values.lanes import lane_numbers, ones
from mirtool.sim.wave import Wave


@handles("nvvm.read.ptx.sreg.laneid")
def _lane_id(site: Site) -> Action:
    return site.computing(lambda wave: [Bits(32, lane_numbers(wave.size))])


def _members(wave: Wave, mask: Place) -> Bits:
    members = mask.read(wave)
    wave.decided(members, "undefined behaviour", "its mask is undefined")
    wave.forbid(members.data >> lane_numbers(32) & 1 == 0, "a lane is missing from its own mask")
    if wave.active_among(members.data & wave.launched & ~wave.exec & ~wave.finished != 0):
        wave.run.steered_by = wave.run.steered_by or wave.origin("it waits for threads that are elsewhere")
    return members


def _vote(site: Site) -> Action:
    kind, (*mask, condition), width = site.operation.split(".")[2], site.inputs, site.output.width

    def voted(wave: Wave) -> list[Bits]:
        members = (_members(wave, mask[0]) if mask else Bits(32, ones(32))) & Bits(32, wave.exec)
        votes = wave.ballot(condition.read(wave)) & members
        everyone, someone = votes.equals(members), votes.is_nonzero()
        return [
            {"ballot": votes, "all": everyone, "any": someone, "uni": everyone | ~someone}[kind].zext(width)
        ]

    return site.computing(voted)


handles(" ".join(f"nvvm.vote.{k}{sync}" for k in ("ballot", "all", "any", "uni") for sync in ("", ".sync")))(
    _vote
)


@handles("nvvm.activemask")
def _active_mask(site: Site) -> Action:
    return site.computing(lambda wave: [Bits(32, wave.exec)])


@handles("nvvm.shfl.sync.idx nvvm.shfl.sync.up nvvm.shfl.sync.down nvvm.shfl.sync.bfly")
def _shuffle(site: Site) -> Action:
    (mask, source, delta, bounds), kind = site.inputs, site.operation.rpartition(".")[2]

    def shuffled(wave: Wave) -> Sequence[Bits]:
        _members(wave, mask)
        own, step, limits = Bits(32, lane_numbers(32)), delta.read(wave) & Bits(32, 31), bounds.read(wave)
        segment = limits.field(8, 5).zext(32)
        last = own & segment | limits & ~segment & own.of(31)
        other = {
            "up": own - step,
            "down": own + step,
            "bfly": own ^ step,
            "idx": own & segment | step & ~segment,
        }[kind]
        is_inside = ~(other.less(last) if kind == "up" else last.less(other))
        other = select(is_inside, other, own)
        value = from_lanes(site, wave, source.read(wave), other.data % 32).depending_on(other)
        return [value, is_inside][: len(site.output.widths)]

    return site.computing(shuffled)
