"""Usage: without_call.py SYSTEM_CALL COMMAND...

Runs the command as on a kernel that lacks the system call.
"""

import ctypes
import errno
import os
import sys

# SCMP_ACT_ALLOW and SCMP_ACT_ERRNO(ENOSYS) of <seccomp.h>.
ALLOW = 0x7FFF0000
FAIL = 0x00050000 | errno.ENOSYS


def take_away(name):
    """Makes the system call fail in this process, and in all that it runs. Exits if it cannot."""
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))

    call = seccomp.seccomp_syscall_resolve_name(name.encode())
    added = seccomp.seccomp_rule_add(rules, FAIL, call, 0) == 0
    if not added or seccomp.seccomp_load(rules) != 0:
        sys.exit(f"cannot take away {name}")


if __name__ == "__main__":
    take_away(sys.argv[1])
    os.execv(sys.argv[2], sys.argv[2:])
