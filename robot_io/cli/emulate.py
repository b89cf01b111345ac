import click

from robot_io.cli.output import json_option, namespace_option, print_json, print_table


@click.group()
def emulate() -> None:
    """Inject faults into, or move, the devices of a station with backend:=emulated."""


@emulate.command()
@click.argument("device")
@click.argument("fault", required=False, default="")
@click.argument("value", required=False, type=float)
@click.option("--seconds", type=float, help="How long it lasts (default: until the fault `none`).")
@namespace_option
@json_option
def fault(
    device: str,
    fault: str,
    value: float | None,
    seconds: float | None,
    namespace: str | None,
    as_json: bool,
) -> None:
    """Give DEVICE's emulator a FAULT. With none named, list those that it knows."""
    from robot_io.emulation import inject

    known = inject(device, fault, value, seconds, namespace)
    if as_json:
        print_json(known)
    elif not fault:
        print_table(("fault", ""), known.items())


@emulate.command(context_settings={"ignore_unknown_options": True})  # negative numbers
@click.argument("device")
@click.argument("values", nargs=-1, type=float, required=True)
@namespace_option
def move(device: str, values: tuple[float, ...], namespace: str | None) -> None:
    """Pose a leader, or an arm or gripper whose torque is off; push a force sensor, with three
    forces and three torques; or work an input, with eight axes and eight buttons."""
    from robot_io import emulation

    emulation.move(device, values, namespace)


@emulate.command()
@click.argument("device")
@click.argument("joint")
@click.option("--free", is_flag=True, help="Take the obstacle away.")
@namespace_option
def block(device: str, joint: str, free: bool, namespace: str | None) -> None:
    """Jam a JOINT of DEVICE where it is."""
    from robot_io import emulation

    emulation.block(device, joint, not free, namespace)
