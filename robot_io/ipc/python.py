"""Starts one of our modules as a program."""

import sys

if sys.version_info >= (3, 11):
    _RUN_MODULE = ("-P", "-m")
else:  # there is no -P, and -c lists the current folder as ""
    _RUN_MODULE = (
        "-c",
        "import sys; sys.path.remove(''); import runpy; "
        "runpy.run_module(sys.argv.pop(1), run_name='__main__', alter_sys=True)",
    )


def module_command(module: str, *arguments: str) -> list[str]:
    """As `python -m`, but nothing is imported from the current folder.

    That may be robot_io's checkout, which lacks the compiled kernel of the installed copy.
    """
    return [sys.executable, *_RUN_MODULE, module, *arguments]
