"""The system calls that a worker may make. Every other one is refused.

Landlock decides which files open. This list closes what it leaves open: the network, new
processes, signals to other processes, and changes to a file's mode or times.
"""

import ctypes
import errno
import fcntl
import mmap
import os
import socket
import tempfile
import termios

import pyseccomp as seccomp

ALLOWED = """
    read write readv writev pread64 pwrite64 lseek close close_range dup dup2 dup3 fsync fdatasync
    stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat
    getdents getdents64 getcwd chdir fchdir umask mkdir mkdirat rmdir unlink unlinkat
    rename renameat renameat2 ftruncate
    brk munmap mremap mprotect msync
    futex set_robust_list set_tid_address rseq sched_yield sched_getaffinity getcpu exit exit_group
    rt_sigaction rt_sigprocmask rt_sigreturn sigaltstack restart_syscall pause alarm setitimer
    getpid getppid gettid getuid geteuid getgid getegid getrusage getrlimit times uname sysinfo
    time gettimeofday clock_gettime clock_getres nanosleep clock_nanosleep getrandom
    pipe pipe2 poll ppoll select pselect6 epoll_create1 epoll_ctl epoll_wait epoll_pwait
    sendto recvfrom getsockname
"""
CLONE_THREAD = 0x10000
MADV_HWPOISON = 100
PR_SET_SECCOMP, SECCOMP_MODE_FILTER, PR_SET_NO_NEW_PRIVS = 22, 2, 38


def compile_filter() -> bytes:
    """The filter as the kernel takes it. Compiling is slow, so it is done once for all workers."""
    rules = seccomp.SyscallFilter(seccomp.ERRNO(errno.EPERM))

    def add(name: str, *conditions: seccomp.Arg, action: int = seccomp.ALLOW) -> None:
        if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) != -1:  # An old library lacks a few.
            rules.add_rule(action, name, *conditions)

    def bits(argument: int, mask: int, value: int) -> seccomp.Arg:
        return seccomp.Arg(argument, seccomp.MASKED_EQ, mask, value)

    for name in ALLOWED.split():
        add(name)
    # Threads but no processes. A filter cannot see clone3's flags, so libc is sent back to clone.
    add("clone", bits(0, CLONE_THREAD, CLONE_THREAD))
    add("clone3", action=seccomp.ERRNO(errno.ENOSYS))
    # Before Linux 6.2, Landlock lets a file that is opened only for reading be truncated.
    for name, flags in (("open", 1), ("openat", 2)):
        add(name, bits(flags, os.O_TRUNC, 0))
        add(name, bits(flags, os.O_ACCMODE, os.O_WRONLY))
        add(name, bits(flags, os.O_ACCMODE, os.O_RDWR))
    # Shared anonymous memory could outlast its mapping, and so escape the memory limit.
    add("mmap", bits(3, mmap.MAP_SHARED, 0))
    add("mmap", bits(3, mmap.MAP_ANONYMOUS, 0))
    add("madvise", seccomp.Arg(2, seccomp.LT, MADV_HWPOISON))
    add("prlimit64", seccomp.Arg(2, seccomp.EQ, 0))  # Read a limit, but never raise one.
    # asyncio wakes itself through a connected pair, which can reach no other socket.
    add("socketpair", bits(0, 0xFFFFFFFF, socket.AF_UNIX), bits(1, 0xF, socket.SOCK_STREAM))
    for command in ("DUPFD", "DUPFD_CLOEXEC", "GETFD", "SETFD", "GETFL", "SETFL"):
        add("fcntl", seccomp.Arg(1, seccomp.EQ, getattr(fcntl, f"F_{command}")))
    for request in (termios.TCGETS, termios.FIOCLEX, termios.FIONCLEX, termios.FIONBIO):
        add("ioctl", seccomp.Arg(1, seccomp.EQ, request))
    with tempfile.TemporaryFile() as file:
        rules.export_bpf(file)
        file.seek(0)
        return file.read()


class _Program(ctypes.Structure):
    _fields_ = (("instructions", ctypes.c_ushort), ("code", ctypes.c_char_p))


_libc = ctypes.CDLL(None, use_errno=True)


def prctl(*arguments: int) -> None:
    if _libc.prctl(*map(ctypes.c_ulong, (*arguments, 0, 0, 0)[:5])):
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def load_filter(code: bytes) -> None:
    program = _Program(len(code) // 8, code)
    prctl(PR_SET_NO_NEW_PRIVS, 1)
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, ctypes.addressof(program))
