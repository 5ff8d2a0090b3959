"""Ending a process whose parent is gone: killing `dvc` or torchrun leaves their children alive."""

import multiprocessing
import os
import signal
import threading
import time

import psutil

_GRACE_SECONDS = 60


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def die_with_parent() -> None:
    """Send this process SIGTERM when its parent ends, and SIGKILL if that is not enough."""
    # A worker is told who started it, which matters if that process has died in the meantime.
    starter = multiprocessing.parent_process()
    try:
        watched = [psutil.Process(starter.pid if starter else os.getppid())]
    except psutil.NoSuchProcess:
        os._exit(1)
    # DVC starts a stage through a shell, and some shells stay between the two.
    if watched[0].name().endswith("sh") and "-c" in watched[0].cmdline():
        watched += filter(None, [watched[0].parent()])

    def watch() -> None:
        while all(map(is_alive, watched)):
            time.sleep(0.25)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(_GRACE_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
