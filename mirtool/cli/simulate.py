"""`mirtool simulate`."""

import click

from mirtool import api
from mirtool.cli import console, options
from mirtool.cli.inputs import Inputs
from mirtool.cli.progress import Progress


def _settings(
    _context: click.Context, _option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, list[int]]:
    settings = {}
    for text in texts:
        name, _, numbers = text.rpartition("=")
        try:
            settings[name] = [int(number, 0) for number in numbers.split(",")]
        except ValueError:
            name = ""
        if not name:
            raise click.BadParameter(f"expected NAME=N or NAME=N,N,... but found {text!r}")
    return settings


@click.command("simulate", cls=console.Command)
@options.file
@click.option(
    "--arg",
    "given",
    multiple=True,
    callback=_settings,
    metavar="NAME=N[,N...]",
    help="Set an input, for all lanes or lane by lane.",
)
@click.option(
    "--show", multiple=True, metavar="NAME[,NAME...]", help="Only these values, and what is stored."
)
@click.option(
    "--hardware", is_flag=True, help="Use scalar registers and lane masks, as a GPU does. For generic MIR."
)
@click.option(
    "--lanes",
    type=click.IntRange(1, 64),
    help="Lanes in the wave.  [default: as many as an --arg lists, or a whole wave]",
)
@click.option(
    "--lane",
    "columns",
    multiple=True,
    type=click.IntRange(0, 63),
    metavar="N",
    help="Show this lane. May be repeated.",
)
@click.option("--max-steps", type=click.IntRange(1, 1_000_000), metavar="N", help="Stop after about N steps.")
@click.option("--seed", type=int, default=0, show_default=True, help="Picks the inputs that are not set.")
@click.option("--run", type=click.IntRange(1), default=1, metavar="N", help="Replay this run of verify.")
@options.output_format("text", "json")
@options.inputs
def command(
    inputs: Inputs,
    file: str,
    given: dict[str, list[int]],
    show: tuple[str, ...],
    hardware: bool,
    lanes: int | None,
    columns: tuple[int, ...],
    max_steps: int | None,
    seed: int,
    run: int,
    format: str,
) -> int:
    """Show what each lane does, step by step.

    Each lane has its own copy of every value, which is what the code means. With --hardware, a uniform value
    has one copy for the wave, and you can watch a loop overwrite it under the lanes that have left.

    \b
    Example:
      mirtool simulate loop.mir --arg x=0,2,1,3 --show i
      mirtool simulate loop.mir --arg x=0,2,1,3 --show i --hardware
    """
    from mirtool.render.trace import simulation_fields, simulation_text

    with Progress(1, "function"):
        simulation = api.simulate(
            inputs.one_function(file),
            inputs.target,
            lanes=lanes,
            given=given,
            show=[name for names in show for name in names.split(",")],
            on_hardware=hardware,
            seed=seed,
            run=run,
            max_steps=max_steps or 0,
        )
    if format == "json":
        console.show_json("simulate", [simulation_fields(simulation)])
    else:
        console.show(simulation_text(simulation, columns))
    return 0
