import click

from robot_io.cli.output import json_option, print_json

DURATION = 12


@click.command()
@click.option("--record", default="recordings", show_default=True, help="Where the bag goes.")
@json_option
def demo(record: str, as_json: bool) -> None:
    """Run a policy on a simulated SO-101, record it, and sum it up."""
    import tempfile
    from pathlib import Path

    from robot_io.cli.inspect import print_summary
    from robot_io.launch_args.arguments import parse_arguments
    from robot_io.recording.inspect.summary import summarize
    from robot_io.runtime import launcher
    from robot_io.runtime.planning import planner
    from robot_io.sim.opengl import NO_OPENGL, working_backend

    with tempfile.TemporaryDirectory() as scratch:
        station = "so101"
        if not working_backend():
            launcher.say(f"Going on without the camera: {NO_OPENGL}")
            station = str(Path(scratch, "so101.yaml"))
            Path(station).write_text("extends: so101\ndevices: {wrist: null}\n")
        given = {"station": station, "policy": "so101_pick", "record": record, "duration": DURATION}
        plan = planner.make_plan(parse_arguments({**given, "task": "Put the cube in its place."}))
        before = set(Path(plan.record).glob("episode_*"))
        launcher.say(f"A policy will move a simulated SO-101 for {DURATION} s.")
        exit_status = launcher.launch(plan)
    for bag in sorted(set(Path(plan.record).glob("episode_*")) - before)[-1:]:
        summary = summarize(bag)
        print_json(summary) if as_json else print_summary(summary)
    raise SystemExit(exit_status)
