"""Has the C compiler compare our numbers with the kernel's."""

import subprocess


def assert_kernel_has(folder, header, values):
    """`values` are by C expression."""
    checks = [f'_Static_assert({name} == {value}u, "{name}");' for name, value in values.items()]
    source = folder / "check.c"
    source.write_text("\n".join([f"#include <{header}>", *checks]))
    result = subprocess.run(["cc", "-fsyntax-only", source], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
