"""The seccomp filter, which closes what namespaces and Landlock leave open."""

import errno

from planlang_interpreter.restrictions import (
    ALLOW,
    AND,
    DENY,
    FAIL_WITH,
    IF_AT_LEAST,
    IF_EQUAL,
    LOAD,
    RETURN,
    Instruction,
    call_column,
    filter_calls,
)

# Each call has its number on x86-64 and on AArch64, or None if it isn't there.
Calls = dict[str, tuple[int, int | None]]

# Libraries do without these when told that the kernel lacks them.
_ABSENT: Calls = {
    "add_key": (248, 217),
    "request_key": (249, 218),
    "keyctl": (250, 219),
    "syslog": (103, 116),
    "perf_event_open": (298, 241),
    "bpf": (321, 280),
    "userfaultfd": (323, 282),
    "unshare": (272, 97),
    "setns": (308, 268),
    # A filter can't see what these two are asked to do.
    "io_uring_setup": (425, 425),
    "clone3": (435, 435),
}
# Without namespaces, these reach the objects of other programs.
_SHARED: Calls = {
    "shmget": (29, 194),
    "shmat": (30, 196),
    "shmctl": (31, 195),
    "semget": (64, 190),
    "semop": (65, 193),
    "semctl": (66, 191),
    "semtimedop": (220, 192),
    "msgget": (68, 186),
    "msgsnd": (69, 189),
    "msgrcv": (70, 188),
    "msgctl": (71, 187),
    "mq_open": (240, 180),
    "mq_unlink": (241, 181),
    "setpriority": (141, 140),
    "ioprio_set": (251, 30),
}
_ON_A_PROCESS: Calls = {
    "prlimit64": (302, 261),
    "sched_setparam": (142, 118),
    "sched_setscheduler": (144, 119),
    "sched_setaffinity": (203, 122),
    "sched_setattr": (314, 274),
}
# Landlock doesn't guard a file's mode, owner, times or attributes. Copying a file sets them, so
# refusing would break ordinary programs: these succeed and do nothing.
_ON_METADATA: Calls = {
    "chmod": (90, None),
    "fchmod": (91, 52),
    "fchmodat": (268, 53),
    "fchmodat2": (452, 452),
    "chown": (92, None),
    "fchown": (93, 55),
    "lchown": (94, None),
    "fchownat": (260, 54),
    "utime": (132, None),
    "utimes": (235, None),
    "futimesat": (261, None),
    "utimensat": (280, 88),
    "setxattr": (188, 5),
    "lsetxattr": (189, 6),
    "fsetxattr": (190, 7),
    "setxattrat": (463, 463),
    "removexattr": (197, 14),
    "lremovexattr": (198, 15),
    "fremovexattr": (199, 16),
    "removexattrat": (466, 466),
    "file_setattr": (469, 469),
}
_SOCKET, _SOCKETPAIR, _CLONE, _IOCTL = (41, 198), (53, 199), (56, 220), (16, 29)
_X32_CALLS, _NEW_USER = 0x40000000, 0x10000000
# A network namespace holds these families in. It doesn't hold others, such as a virtual machine's sockets.
_UNIX_INET_INET6_NETLINK = (1, 2, 10, 16)
# A pair of datagram sockets could still send to any path.
_STREAM_SEQPACKET = (1, 5)
_TERMINAL_INPUT = (0x5412, 0x541C)
_SET_FILE_FLAGS = (0x40086602, 0x401C5820)


def restrict(*, in_namespaces: bool) -> None:
    column = call_column()
    if column is None:
        raise OSError("can't filter system calls on this processor")

    def when(numbers: tuple[int, int | None], *steps: Instruction) -> list[Instruction]:
        number = numbers[column]
        return [] if number is None else [(IF_EQUAL, 0, len(steps), number), *steps]

    def each(calls: Calls, *steps: Instruction) -> list[Instruction]:
        return [step for numbers in calls.values() for step in when(numbers, *steps)]

    program = [(IF_AT_LEAST, 0, 1, _X32_CALLS), (RETURN, 0, 0, DENY)]
    program += each(_ABSENT, (RETURN, 0, 0, FAIL_WITH | errno.ENOSYS))
    program += when(_CLONE, *_by_argument(0, (0,), ALLOW, mask=_NEW_USER))
    program += when(_IOCTL, *_by_argument(1, _TERMINAL_INPUT + _SET_FILE_FLAGS, DENY))
    if in_namespaces:
        program += when(_SOCKET, *_by_argument(0, _UNIX_INET_INET6_NETLINK, ALLOW))
    else:
        program += when(_SOCKET, (RETURN, 0, 0, DENY))
        program += when(_SOCKETPAIR, *_by_argument(1, _STREAM_SEQPACKET, ALLOW, mask=0xF))
        program += each(_SHARED, (RETURN, 0, 0, DENY))
        program += each(_ON_A_PROCESS, *_by_argument(0, (0,), ALLOW))
        program += each(_ON_METADATA, (RETURN, 0, 0, FAIL_WITH | 0))
    if not filter_calls([*program, (RETURN, 0, 0, ALLOW)]):
        raise OSError("can't filter system calls: seccomp is off")


def _by_argument(
    index: int, values: tuple[int, ...], verdict: int, mask: int = 0xFFFFFFFF
) -> list[Instruction]:
    """The verdict if the argument is one of `values`, and its opposite if not."""
    steps = [(LOAD, 0, 0, 16 + 8 * index), (AND, 0, 0, mask)]
    for value in values:
        steps += [(IF_EQUAL, 0, 1, value), (RETURN, 0, 0, verdict)]
    return [*steps, (RETURN, 0, 0, DENY if verdict == ALLOW else ALLOW)]
