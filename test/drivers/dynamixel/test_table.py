from pathlib import Path

import dynamixel_sdk

from robot_io_drivers.common.servo.register import Register
from robot_io_drivers.dynamixel import table


def test_the_control_table_agrees_with_the_one_that_robotis_ships():
    folder = Path(dynamixel_sdk.__file__).parents[1] / "dynamixel_easy_sdk/control_table"
    rows = [line.split("\t") for line in (folder / "xm430_w350.model").read_text().splitlines()]
    theirs = {row[2].strip(): (int(row[0]), int(row[1])) for row in rows if row[0].isdecimal()}
    assert {r[:2] for r in vars(table).values() if isinstance(r, Register)} <= {*theirs.values()}
    assert [theirs[f"Position {gain} Gain"][0] for gain in "PID"] == [
        register.address for register in (table.P_GAIN, table.I_GAIN, table.D_GAIN)
    ]
    assert theirs["Max Position Limit"] == table.MAX_POSITION[:2]
    files = dict(line.split()[:2] for line in (folder / "dynamixel.model").read_text().splitlines())
    for number, model in table.MODELS.items():
        assert files[str(number)] == model.name.lower().replace("-", "_") + ".model"
