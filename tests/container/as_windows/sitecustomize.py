"""On PYTHONPATH, this takes from floatlab what Windows lacks, and refuses what Windows refuses.

Other packages still see Linux, since each has code of its own for Windows that cannot run here.
"""

import builtins
import os
import re
import shutil
import signal
import socket
import sys
import types
import warnings

MODULES = {"fcntl", "grp", "landlock", "pty", "pwd", "pyseccomp", "resource", "termios"}
ABSENT = {
    os: """chown fchown fchmod fork getgid getgroups geteuid getuid killpg mkfifo nice setsid uname
        sched_getaffinity statvfs sysconf wait4 O_DIRECTORY O_NOFOLLOW O_NONBLOCK O_PATH""",
    shutil: "chown",
    signal: "alarm setitimer SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE",
    socket: "AF_UNIX send_fds recv_fds",
    sys: "",
}
CHANGED = {(sys, "platform"): "win32", (os, "name"): "nt"}
BAD_NAME = re.compile(r'(?i)[<>:"\\|?*\x00-\x1f]|[ .]$|^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)')


def is_ours(names):
    return str(names.get("__name__")).partition(".")[0] == "floatlab"


class AsOnWindows(types.ModuleType):
    def __getattribute__(self, name):
        if (self, name) in DIFFERENT and is_ours(get_frame(1).f_globals):
            if (self, name) in CHANGED:
                return CHANGED[self, name]
            raise AttributeError(f"Windows has no {name}")
        return super().__getattribute__(name)


def import_as_on_windows(name, globals=None, locals=None, fromlist=(), level=0):
    if name in MODULES and is_ours(globals or {}):
        raise ModuleNotFoundError(f"Windows has no {name}")
    return real_import(name, globals, locals, fromlist, level)


def refuse_as_windows_does(event, arguments):
    if event == "os.fork":
        raise OSError("Windows cannot fork")
    is_new_file = event == "open" and arguments[2] & os.O_CREAT
    if is_new_file or event in ("os.mkdir", "os.rename"):
        path = arguments[event == "os.rename"]
        name = "" if isinstance(path, int) else os.fsdecode(path).rpartition("/")[2]
        if name not in (".", "..") and BAD_NAME.search(name):
            raise OSError(22, "Windows refuses this name", path)
    if event in ("os.rename", "os.remove"):
        paths = {os.path.realpath(path) for path in arguments[: 1 + (event == "os.rename")]}
        folder = "/proc/self/fd"
        opened = {os.path.realpath(f"{folder}/{fd}") for fd in os.listdir(folder)}  # noqa: PTH208
        # tempfile unlinks its nameless files on Linux alone.
        if paths & opened and get_frame(1).f_globals["__name__"] != "tempfile":
            raise PermissionError(13, "Windows refuses a file that is open", arguments[0])


DIFFERENT = {*CHANGED, *((each, name) for each, text in ABSENT.items() for name in text.split())}
get_frame, real_import = sys._getframe, builtins.__import__
builtins.__import__ = import_as_on_windows
for module in ABSENT:
    module.__class__ = AsOnWindows
sys.addaudithook(refuse_as_windows_does)
# With PYTHONWARNDEFAULTENCODING set. On Windows the default is not UTF-8.
warnings.filterwarnings("ignore", category=EncodingWarning)
warnings.filterwarnings("error", category=EncodingWarning, module=r"floatlab\b")
