import os
import subprocess

from robot_io.ipc.python import module_command


def test_the_installed_module_runs_although_the_current_folder_has_one_of_its_name(tmp_path):
    for folder in ("installed", "checkout"):
        (tmp_path / folder).mkdir()
        program = f"import sys; print({folder!r}, __name__, sys.argv[1:])"
        (tmp_path / folder / "program.py").write_text(program)
    printed = subprocess.check_output(
        module_command("program", "a b", "-c"),
        cwd=tmp_path / "checkout",
        env={**os.environ, "PYTHONPATH": str(tmp_path / "installed"), "PYTHONSAFEPATH": ""},
        text=True,
    )
    assert printed == "installed __main__ ['a b', '-c']\n"
