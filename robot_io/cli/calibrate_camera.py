import contextlib
import json
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from robot_io.cli.output import json_option, namespace_option, print_json, print_table, printable
from robot_io.errors import InputError

if TYPE_CHECKING:
    from robot_io.api import Robot
    from robot_io.bringup.calibration.hand_eye import Solution
    from robot_io.bringup.calibration.hand_eye_views import Collector, Links

_NEW_FILE = click.Path(path_type=Path, dir_okay=False)
_LARGEST_SQUARE = 35  # mm, to fit on a page


@click.command()
@click.argument("name", required=False)
@click.option("--board", "page", type=_NEW_FILE, help="Only write the board to print, as a PDF.")
@click.option("--square-mm", default=30.0, show_default=True, help="The side of a square.")
@click.option("--views", type=click.IntRange(8, 100), help="How many to take: 15, or 8 to check.")
@click.option("--link", help="The link that carries the camera, if not that of its mount.")
@click.option("--arm", help="The arm whose tool holds the board, for a fixed camera.")
@click.option("--lens", "lens_file", type=_NEW_FILE, help="Measure the lens too, into this file.")
@click.option("--check", is_flag=True, help="Tell whether it has moved; exit with 1 if it has.")
@namespace_option
@json_option
def camera(
    name: str | None,
    page: Path | None,
    square_mm: float,
    views: int | None,
    link: str | None,
    arm: str | None,
    lens_file: Path | None,
    check: bool,
    namespace: str | None,
    as_json: bool,
) -> None:
    """Find the mount of a running station's camera, while you move the arm."""
    from robot_io.hal.extras import require

    require("cv2", "opencv-python-headless", "robot-io calibrate camera")
    from robot_io.api import Robot
    from robot_io.bringup.calibration import hand_eye
    from robot_io.bringup.calibration.board import Board
    from robot_io.bringup.calibration.hand_eye_lens import Lens
    from robot_io.bringup.calibration.hand_eye_views import Collector, Links
    from robot_io.files.atomic import write_whole
    from robot_io.ipc.run_folder import RunFolder
    from robot_io.runtime.sessions import Attached

    if (name is None) == (page is None):
        raise InputError("Give either a camera's name, or --board FILE.pdf for the board to print.")
    largest = _LARGEST_SQUARE if page else 200
    if not 5 <= square_mm <= largest:
        raise InputError(f"--square-mm: give millimetres, from 5 to {largest}.")
    for path in filter(None, (page, lens_file)):
        if path.exists() or not path.parent.is_dir():
            raise InputError(f"{path}: name a new file, in a folder that exists.")
    board = Board(square_mm / 1000)
    if page:
        write_whole(page, board.pdf())
        if as_json:
            print_json({"board": str(page)})
        else:
            advice = "Print it at actual size, and glue it to something flat."
            click.echo(f"Wrote {printable(page)}. {advice}")
        return

    session = Attached(RunFolder.find_one(namespace))
    with Robot(session) as robot:
        links = Links(session.plan.station, str(name), link, arm)
        seen = robot.observe().get(links.camera.name)
        if seen is None or not hasattr(seen, "intrinsics"):
            raise InputError(f"{name} sends no images; see `robot-io status`.")
        if not (lens_file or seen.intrinsics[0]):
            raise InputError(f"{name} has no `camera_info`. Add --lens FILE.yaml to measure it.")
        lens = None
        if not lens_file:
            lens = Lens.of(seen.intrinsics, seen.distortion, seen.distortion_model)
        collector = Collector(links, board)
        _collect(robot, links, collector, views or (hand_eye.MIN_VIEWS if check else 15))
    hand_eye.require_enough(collector.views)
    if lens is None:
        lens = Lens.measured([view.sighting for view in collector.views], links.camera.size)
    solution = hand_eye.solve(collector.views, lens, links.camera_moves)
    report = _report(links, solution, square_mm)
    if as_json:
        print_json(report)
    else:
        _print(report, links, solution, check)
    if lens_file:
        write_whole(lens_file, lens.camera_info(links.camera.name, links.camera.size).encode())
        click.echo(f"Wrote {printable(lens_file)}, for `camera_info` under `hardware`.", err=True)
    has_failed = report["moved"] if check else bool(report["warning"])
    if has_failed:
        raise SystemExit(1)


def _collect(robot: "Robot", links: "Links", collector: "Collector", count: int) -> None:
    from robot_io.bringup.calibration.hand_eye import shortfall

    last_message = (
        f"The camera is on {links.link}, and the board must stay fixed to {links.board_link}. "
        f"Move the arm and let it rest, {count} times, turning it each way. Ctrl-C ends early."
    )
    click.echo(printable(last_message), err=True)
    with contextlib.suppress(KeyboardInterrupt):
        while len(collector.views) < count or shortfall(collector.views):
            before = len(collector.views)
            message = collector.offer(robot.observe())
            if len(collector.views) > before and len(collector.views) >= count:
                message = f"{message} {shortfall(collector.views)}".strip()
            if message and message != last_message:
                click.echo(message, err=True)
                last_message = message
            robot.sleep(0.1)


def _report(links: "Links", solution: "Solution", square_mm: float) -> dict[str, Any]:
    from robot_io.bringup.calibration.transforms import rpy, separation

    def pair(values: Any) -> dict[str, float]:
        return {"angle": float(values[0]), "distance": float(values[1])}

    warning = ""
    if solution.scale != 1:
        warning = (
            f"The squares seem to be {square_mm * solution.scale:.1f} mm, not {square_mm:g}, "
            "which shifts the mount. Measure them, and give --square-mm."
        )
    return {
        "camera": links.camera.name,
        "mount": {
            "link": links.link,
            "xyz": [round(float(value), 4) + 0 for value in solution.mount[:3, 3]],
            "rpy": [round(value, 4) + 0 for value in rpy(solution.mount)],
        },
        "uncertainty": pair(solution.uncertainty),
        "pixels": solution.pixels,
        "views": [
            {**pair(values), "used": index not in solution.left_out}
            for index, values in enumerate(solution.disagreement)
        ],
        "change": pair(separation(links.mount, solution.mount)),
        "moved": solution.differs_from(links.mount),
        "warning": warning,
    }


def _print(report: dict[str, Any], links: "Links", solution: "Solution", check: bool) -> None:
    from robot_io.bringup.calibration.hand_eye import in_words
    from robot_io.bringup.calibration.transforms import separation

    print_table(
        ("view", "board off by, degrees", "mm", ""),
        (
            (
                number,
                f"{math.degrees(view['angle']):.2f}",
                f"{view['distance'] * 1000:.1f}",
                "" if view["used"] else "left out",
            )
            for number, view in enumerate(report["views"], 1)
        ),
    )
    name = report["camera"]
    mount = report["mount"]
    lines = [
        f"\nCorners are {solution.pixels:.2f} pixels off (RMS). "
        f"The mount's standard error is {in_words(solution.uncertainty)}.",
        report["warning"],
        f"It is {in_words(separation(links.mount, solution.mount))} from the station's mount.",
    ]
    if check:
        still = f"has not moved by more than {in_words(solution.resolution)}"
        lines.append(f"{name} {'has moved' if report['moved'] else still}.")
    if (report["moved"] or not check) and not report["warning"]:
        link = mount["link"] if mount["link"].isidentifier() else json.dumps(mount["link"])
        lines.append(f"\ndevices:\n  {name}:")
        lines.append(f"    mount: {{link: {link}, xyz: {mount['xyz']}, rpy: {mount['rpy']}}}")
    click.echo("\n".join(filter(None, lines)))
