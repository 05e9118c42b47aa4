"""The image: Python, and the packages that grading needs at the versions that are installed here.

uv fetches the Linux packages on this side, so the instructor's proxy, certificates and package
index apply as they stand, and none of those settings can end up in the image. floatlab itself
goes in with each run, so a new release of it needs no new image.
"""

import os
import sys
import tempfile
from pathlib import Path

from floatlab.classroom.bundle import imported_packages, pinned
from floatlab.classroom.container.engine import output_of, run
from floatlab.grading.assignment import Assignment
from floatlab.storage import digest

BASE = "FLOATLAB_BASE_IMAGE"
NAME = "localhost/floatlab-grader"  # With that prefix, no engine looks for it in a registry.

# What the judge, and the parts of floatlab that a student may use, import.
PACKAGES = """anywidget huggingface-hub ipython ipywidgets lazy-loader markupsafe matplotlib msgpack
    numpy pillow psutil threadpoolctl tqdm"""
LINUX_ONLY = ["pyseccomp>=0.1.2"]
UNUSED = ["jedi", "hf-xet"]  # For completing typed names, and for downloads. Both are large.
OWN_SOURCES = ("UV_DEFAULT_INDEX", "UV_INDEX", "UV_FIND_LINKS")

# A worker must be able to read the packages, and to write nowhere, whatever modes the base image
# and the instructor's system gave them. It cannot save compiled modules either, hence the imports.
CONTAINERFILE = r"""FROM {base}
USER 0
COPY packages /packages
ENV PYTHONPATH=/packages
RUN find /packages ! -perm -004 -exec chmod a+rX {{}} + \
 && find / -xdev \( -type d -o -type f \) -perm -002 -exec chmod o-w {{}} + \
 && python3 -c "import anywidget, ctypes, IPython, matplotlib.pyplot, numpy.random, psutil" \
 && python3 -c "import concurrent.futures.process, matplotlib_inline.backend_inline, pyseccomp" \
 && python3 -m compileall -qq -j0 /dev/null {compiled}
"""
DESCRIBE = "import platform as p; print(p.python_version(), p.machine(), p.libc_ver()[1])"


def ready_image(engine: str, assignment: Assignment) -> str:
    """Its name holds a digest of all that it is made from, so it is built only when that is new."""
    base = os.environ.get(BASE, "").strip() or "python:{}.{}-slim".format(*sys.version_info)
    extra = imported_packages(assignment, PACKAGES.split())
    requirements = [*map(pinned, sorted({*PACKAGES.split(), *extra})), *LINUX_ONLY]
    recipe = CONTAINERFILE.format(base=base, compiled="/packages" if extra else "")
    image = f"{NAME}:{digest(repr([recipe, requirements, UNUSED]).encode())[:16]}"
    if run([engine, "image", "inspect", image]).returncode:
        print(
            f"Building the image to grade in{' (with ' + ', '.join(extra) + ')' if extra else ''}. "
            "This is done once, needs the network, and can take a few minutes.",
            file=sys.stderr,
        )
        with tempfile.TemporaryDirectory() as folder:
            _fetch(requirements, _target(engine, base), Path(folder))
            Path(folder, "Dockerfile").write_bytes(recipe.encode())
            command = [engine, "build", "--network=none", "--tag", image, "."]
            output_of(command, f"the image could not be built on {base}:", Path(folder))
    return image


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
