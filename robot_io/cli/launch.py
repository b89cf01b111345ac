import click

from robot_io.errors import InputError, suggest
from robot_io.launch_args.arguments import DESCRIPTIONS, parse_arguments, split_words

NAMES = ("station", "teleop", "policy")
_ARGUMENTS = "\b\nArguments:\n" + "\n".join(f"  {k + ':=':14} {v}" for k, v in DESCRIPTIONS.items())


@click.command(epilog=_ARGUMENTS)
@click.argument("name")
@click.argument("words", nargs=-1, metavar="[ARGUMENT:=VALUE]...")
@click.option("--parent", type=int, hidden=True)
def launch(name: str, words: tuple[str, ...], parent: int | None) -> None:
    """Run a station, as `ros2 launch robot_io NAME.launch.py` does.

    NAME is `station` for the devices alone, `teleop` or `policy`. The exit status is 0 for a clean
    run, 2 for bad input, and 3 if the run ended in a fault or an e-stop.
    """
    name = name.removesuffix(".launch.py")
    if name not in NAMES:
        raise InputError(f'there is no launch "{name}". {suggest(name, NAMES)}')
    arguments = parse_arguments(
        {**split_words(words), **({"teleop": "on"} if name == "teleop" else {})}
    )
    if name == "policy" and not arguments.policy:
        raise InputError("policy: this argument is required, such as policy:=manifest.yaml.")
    if name == "station" and arguments.policy:
        raise InputError("policy: `launch station` runs no policy. Use `launch policy`.")

    from robot_io.runtime import launcher
    from robot_io.runtime.planning import planner

    plan = planner.make_plan(arguments)
    for note in plan.station.notes:
        launcher.say(f"[note] {note}")
    raise SystemExit(launcher.launch(plan, parent))
