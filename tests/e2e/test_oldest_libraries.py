"""Calls that this machine's libraries have, and those of Ubuntu 22.04 lack."""

import re

from tests.harness.server import PROJECT

# Add a name only after finding it, with the same parameters, in the header of liburing 2.1.
IN_LIBURING_2_1 = {
    "cq_advance",
    "for_each_cqe",
    "get_sqe",
    "prep_fsync",
    "prep_nop",
    "prep_poll_add",
    "prep_recv",
    "prep_rw",
    "prep_send",
    "prep_write",
    "queue_exit",
    "queue_init_params",
    "sq_ready",
    "sq_space_left",
    "sqe_set_flags",
    "submit",
    "submit_and_wait",
    "wait_cqe_timeout",
}


def calls(pattern):
    sources = (
        path
        for path in PROJECT.glob("[!.]*/**/*.[ch]")
        if "build" not in path.relative_to(PROJECT).parts
    )
    return {name for path in sources for name in re.findall(rf"\b{pattern}\(", path.read_text())}


def test_liburing_2_1_is_enough():
    assert calls(r"io_uring_(\w+)") == IN_LIBURING_2_1


def test_jansson_2_13_is_enough():
    """Keys with a length came with 2.14."""
    assert calls(r"json_object_(?:[gs]etn|deln|iter_key_len|keylen)\w*") == set()
