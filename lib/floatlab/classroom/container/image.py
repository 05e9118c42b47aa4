"""The image: Python, and the packages that grading needs at the versions that are installed here.

uv fetches the Linux packages on this side, so the instructor's proxy, certificates and package
index apply as they stand, and none of those settings can end up in the image. floatlab itself
goes in with each run, so a new release of it needs no new image.
"""

import os
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from floatlab.classroom.bundle import imported_packages, pinned
from floatlab.classroom.container.engine import output_of, run
from floatlab.grading.assignment import Assignment
from floatlab.storage import digest

BASE = "FLOATLAB_BASE_IMAGE"
NAME = "localhost/floatlab-grader"  # Podman would add that prefix, and Docker would not.

# What the judge, and the parts of floatlab that a student may use, import.
PACKAGES = [
    *("anywidget", "huggingface-hub", "ipython", "ipywidgets", "lazy-loader", "markupsafe"),
    *("matplotlib", "msgpack", "numpy", "pillow", "psutil", "threadpoolctl", "tqdm"),
]
LINUX_ONLY = ["pyseccomp>=0.1.2"]
UNUSED = ["jedi", "hf-xet"]  # For completing typed names, and for downloads. Both are large.
OWN_SOURCES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_FIND_LINKS")

# A worker must be able to read the packages, and to write nowhere, whatever modes the base image
# and the instructor's system gave them. It cannot save compiled modules either, hence the imports.
DOCKERFILE = r"""FROM {base}
USER 0
COPY packages /packages
ENV PYTHONPATH=/packages
RUN find /packages ! -perm -004 -exec chmod a+rX {{}} + \
 && find / -xdev \( -type d -o -type f \) -perm -002 -exec chmod o-w {{}} + \
 && python3 -c "import anywidget, ctypes, IPython, matplotlib.pyplot, numpy.random, psutil" \
 && python3 -c "import concurrent.futures.process, matplotlib_inline.backend_inline, pyseccomp"
"""
# torch imports much of itself late, in a student's time. Some of its files are for newer Pythons.
COMPILE_ALL = "RUN python3 -m compileall -qq -j0 /packages || true\n"
DESCRIBE = "import platform as p; print(p.python_version(), p.machine(), p.libc_ver()[1])"


@dataclass(frozen=True)
class Image:
    base: str
    extras: list[str]  # The packages that only this assignment needs.

    @classmethod
    def for_assignment(cls, assignment: Assignment) -> "Image":
        base = os.environ.get(BASE, "").strip() or "python:{}.{}-slim".format(*sys.version_info)
        return cls(base, imported_packages(assignment, PACKAGES))

    @property
    def requirements(self) -> list[str]:
        return [*map(pinned, sorted({*PACKAGES, *self.extras})), *LINUX_ONLY]

    @property
    def dockerfile(self) -> str:
        return DOCKERFILE.format(base=self.base) + (COMPILE_ALL if self.extras else "")

    @property
    def name(self) -> str:
        """It holds a digest of all that the image is made from, so a change makes a new one."""
        parts = self.dockerfile, self.requirements, UNUSED
        return f"{NAME}:{digest(repr(parts).encode())[:16]}"

    def build_if_absent(self, engine: str) -> None:
        if run([engine, "image", "inspect", self.name]).returncode == 0:
            return
        extras = f", with {', '.join(self.extras)}" if self.extras else ""
        print(
            f"Building the image to grade in{extras}. "
            "This is done once, needs the network, and can take a few minutes.",
            file=sys.stderr,
        )
        with tempfile.TemporaryDirectory() as folder:
            _fetch(self.requirements, _target(engine, self.base), Path(folder))
            Path(folder, "Dockerfile").write_bytes(self.dockerfile.encode())
            command = [engine, "build", "--network=none", "--tag", self.name, "."]
            output_of(command, f"the image could not be built on {self.base}:", Path(folder))


def _target(engine: str, base: str) -> list[str]:
    """uv's options for the base image's Python, which is fetched here if it is not at hand."""
    command = [engine, "run", "--rm", "--network=none", "--entrypoint=python3", base]
    failure = f"Python could not be run in the image {base}. {BASE} can name another."
    python, machine, *glibc = output_of([*command, "-c", DESCRIBE], failure).split()
    system = "manylinux_2_28" if glibc else "unknown-linux-musl"
    return [f"--python-version={python}", f"--python-platform={machine}-{system}"]


def _fetch(requirements: list[str], target: list[str], folder: Path) -> None:
    (folder / "unused.txt").write_text("\n".join(UNUSED), encoding="utf-8")
    command = [sys.executable, "-P", "-m", "uv", "pip", "install", "--python", sys.executable]
    command += ["--target=packages", "--excludes=unused.txt", "--only-binary=:all:", *target]
    if not any(map(os.environ.get, OWN_SOURCES)):
        command.append("--torch-backend=cpu")  # PyPI's build for Linux brings gigabytes of CUDA.
    output_of([*command, *requirements], "the image's packages could not be fetched:", folder)
