"""Run small functions on the simulator."""

from mirtool import api

AMDGPU = 'target triple = "amdgcn-amd-amdhsa"\n'


def ir(text, header=AMDGPU):
    return api.parse(header + text).function("f")


def mir(body, header=""):
    return api.parse(f"---\nname: f\n{header}body: |\n  bb.0:{body}...\n").function()


def results(function, name, cpu="", **options):
    return api.simulate(function, api.TargetOptions(cpu=cpu), **options).values(name)
