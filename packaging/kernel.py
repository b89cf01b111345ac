"""Builds robot_io.kernel with the C++ compiler alone, under pip and under colcon alike."""

from pathlib import Path

from setuptools import Extension
from setuptools.command.build_ext import build_ext

_FOLDER = "robot_io/kernel"
_HEADERS = sorted((Path(__file__).resolve().parents[1] / _FOLDER).glob("*.h"))

KERNEL = Extension(
    "robot_io.kernel._native",
    sources=[f"{_FOLDER}/module.cpp"],
    depends=[f"{_FOLDER}/{header.name}" for header in _HEADERS],
    language="c++",
    define_macros=[("NDEBUG", None), ("NB_COMPACT_ASSERTIONS", None)],
    extra_compile_args=[
        "-std=c++17",
        "-O2",
        "-g0",
        "-fvisibility=hidden",
        "-fno-strict-aliasing",  # nanobind needs it
        "-fno-fast-math",  # whatever CFLAGS say, the checks must see NaN
        "-ffp-contract=off",  # so that aarch64 rounds as x86-64 does
    ],
)


class BuildKernel(build_ext):
    """Adds nanobind and NumPy's headers, which may be missing when setup.py is first read."""

    def build_extension(self, extension: Extension) -> None:
        import nanobind
        import numpy

        library = Path(nanobind.__file__).parent
        self.compiler.set_include_dirs(
            [
                *self.compiler.include_dirs,
                nanobind.include_dir(),
                str(library / "ext/robin_map/include"),
                numpy.get_include(),
            ]
        )
        extension.extra_objects = self.compiler.compile(
            [str(library / "src/nb_combined.cpp")],
            output_dir=self.build_temp,
            macros=extension.define_macros,
            extra_postargs=extension.extra_compile_args,
        )
        super().build_extension(extension)
