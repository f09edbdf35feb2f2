"""Usage: without_call.py SYSTEM_CALL COMMAND...

Runs the command as on a kernel that lacks the system call.
"""

import ctypes
import errno
import os
import sys

ALLOW = 0x7FFF0000
FAIL = 0x00050000 | errno.ENOSYS

if __name__ == "__main__":
    seccomp = ctypes.CDLL("libseccomp.so.2")
    seccomp.seccomp_init.restype = ctypes.c_void_p
    rules = ctypes.c_void_p(seccomp.seccomp_init(ALLOW))
    call = seccomp.seccomp_syscall_resolve_name(sys.argv[1].encode())
    if seccomp.seccomp_rule_add(rules, FAIL, call, 0) != 0 or seccomp.seccomp_load(rules) != 0:
        sys.exit(f"cannot take away {sys.argv[1]}")
    os.execv(sys.argv[2], sys.argv[2:])
