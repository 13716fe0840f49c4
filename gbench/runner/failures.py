"""Says in one line why a job failed."""

import errno
import signal

from gbench.errors import InputError
from gbench.plugins.sources import users_fault


def explain(error: BaseException) -> str:
    """Explains an exception in one line. The job's log has its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return (
            f"No room to write {error.filename}: {error.strerror}. Free some space and run again."
        )
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename}: {error.strerror}. Mend that, or set another root."
    text = " ".join(str(error).split())[:300]
    if isinstance(error, MemoryError) or "out of memory" in text or "allocate memory" in text:
        return f"Out of memory. Make the job smaller or give it more. ({text})"
    return users_fault(error) or f"{type(error).__name__}: {text}"


def cause_of_death(status: int) -> str:
    """Returns a message on why a worker process ended in the middle of a job.

    `status` is its return code, which is minus the signal's number if a signal killed it.
    """
    if status == -signal.SIGKILL:
        return (
            "The job was killed (SIGKILL), most likely for lack of memory. Make it smaller, or "
            "run fewer jobs at once."
        )
    cause = signal.strsignal(-status) if status < 0 else f"exit status {status}"
    return f"The job's process died ({cause})."
