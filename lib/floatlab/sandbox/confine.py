"""Shutting a newly forked worker in, before it has seen any of a student's code. Linux only."""

import contextlib
import fcntl
import itertools
import os
import resource
import signal
import site
import sys
import sysconfig
from collections.abc import Iterator, Sequence
from pathlib import Path

import psutil

from floatlab.sandbox.guard import guard_against_accidents
from floatlab.sandbox.limits import FILE_BYTES, MB, OPEN_FILES, Isolation, Limits

PR_SET_PDEATHSIG = 1
SYSTEM = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache", "/dev/urandom")
SHARED_DATA = ("/usr/share/zoneinfo", "/usr/share/fonts", "/etc/localtime")
SAMPLE = Path(__file__).parents[1] / "models" / "data"
FIRST_USER = 50_000  # Past any system's own, and inside the 65,536 that a rootless container has.
WITHOUT_SAMPLE = FIRST_USER - 1  # A group.
WHEN_SHUT_OUT = {
    "landlock": "Under WSL2, install floatlab in Linux's own home folder, and not under /mnt",
    "user": "Use an image with Python in a folder that every user can read, and not under /root",
}


class Confinement:
    """Prepared once in the server, and applied in each worker."""

    def __init__(self, isolation: Isolation, limits: Limits, hidden: Sequence[Path]) -> None:
        self.isolation, self.limits = isolation, limits
        self.readable = list(readable_paths(_library_folders(), hidden))
        self.readable_without_sample = list(readable_paths(_library_folders(), [*hidden, SAMPLE]))
        self.filter = b""
        # On a Windows drive under WSL2, a Landlock rule lasts only while its folder is open.
        allowed = {*self.readable, *self.readable_without_sample}
        self._held_open = [os.open(path, os.O_PATH) for path, folder in allowed if folder]
        if isolation == "landlock":
            import landlock  # noqa: F401
        if isolation != "none":
            # Imported here because a system without isolation may lack libseccomp too.
            from floatlab.sandbox import syscalls

            self.filter = syscalls.compile_filter()

    def apply(self, scratch: Path, without_sample: bool = False) -> None:
        """`without_sample` also closes the model weights that come with floatlab."""
        with contextlib.suppress(OSError):  # If the machine runs out of memory, this goes first.
            Path("/proc/self/oom_score_adj").write_bytes(b"1000")
        memory = psutil.Process().memory_info().vms + int(self.limits.memory_mb * MB)
        _limit(resource.RLIMIT_AS, memory)
        _limit(resource.RLIMIT_FSIZE, FILE_BYTES)
        _limit(resource.RLIMIT_NOFILE, OPEN_FILES)
        _limit(resource.RLIMIT_CORE, 0)
        if self.isolation == "none":
            guard_against_accidents(scratch)
            return
        from floatlab.sandbox import syscalls

        if self.isolation == "landlock":
            self._restrict_files(scratch, without_sample)
        else:
            _become_a_new_user(scratch, without_sample)
        _try_access(scratch, WHEN_SHUT_OUT[self.isolation])
        syscalls.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # A change of user would clear this.
        syscalls.load_filter(self.filter)

    def _restrict_files(self, scratch: Path, without_sample: bool) -> None:
        from landlock import FSAccess, Ruleset

        rules = Ruleset()
        for path, is_folder in self.readable_without_sample if without_sample else self.readable:
            rules.allow(path, rules=FSAccess.READ_FILE | (FSAccess.READ_DIR if is_folder else 0))
        rules.allow(os.devnull, rules=FSAccess.all_file())
        rules.allow(scratch)
        rules.apply()


def _try_access(scratch: Path, advice: str) -> None:
    """A worker that is shut out of Python itself would fail every student, with no cause given."""
    try:
        for file in (os.__file__, psutil.__file__, __file__):
            Path(file).open("rb").close()
        (scratch / ".probe").mkdir()
        (scratch / ".probe").rmdir()
    except OSError as error:
        raise OSError(f"once isolated, a process cannot open {error.filename}. {advice}") from error


def _limit(kind: int, value: int) -> None:
    ceiling = resource.getrlimit(kind)[1]
    value = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
    resource.setrlimit(kind, (value, value))


def prepare_for_users() -> None:
    """Before "user" isolation, on a copy of floatlab that is there only for grading."""
    os.chown(SAMPLE, 0, WITHOUT_SAMPLE)
    SAMPLE.chmod(0o705)  # Open to everyone outside that group.


def _become_a_new_user(scratch: Path, without_sample: bool) -> None:
    """One that owns no other worker's folder, or workers could read and change each other's."""
    scratch.parent.chmod(0o711)
    lock = os.open(scratch.parent, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    taken = set()
    for other in scratch.parent.iterdir():
        with contextlib.suppress(FileNotFoundError):  # Removed as we looked.
            taken.add(other.stat().st_uid)
    user = next(each for each in itertools.count(FIRST_USER) if each not in taken)
    for path in (scratch, *scratch.rglob("*")):
        os.chown(path, user, user)
    os.close(lock)
    os.setgroups([WITHOUT_SAMPLE] if without_sample else [])
    os.setgid(user)
    os.setuid(user)


def _library_folders() -> list[Path]:
    """Python and its packages. Not all of sys.path, which may name a checkout or a home folder."""
    folders = [*SYSTEM, *SHARED_DATA, *site.getsitepackages(), site.getusersitepackages()]
    folders += [sysconfig.get_path("stdlib"), f"{sys.base_prefix}/lib"]
    folders += [str(Path(psutil.__file__).parents[1])]  # Where `pip --target` put the packages.
    return [*map(Path, folders), Path(__file__).parents[1]]


def readable_paths(wanted: Sequence[Path], hidden: Sequence[Path]) -> Iterator[tuple[Path, bool]]:
    """`wanted` without `hidden`. Landlock can only allow, so a folder that holds both is split."""
    hidden = [path.resolve() for path in hidden]
    for path in dict.fromkeys(path.resolve() for path in wanted if os.access(path, os.R_OK)):
        if path in hidden:
            continue
        if any(path in secret.parents for secret in hidden):
            yield from readable_paths([p for p in path.iterdir() if not p.is_symlink()], hidden)
        else:
            yield path, path.is_dir()
