"""Stands in for the calls that Wine 8 lacks. `.ci/wine` has every Python of its venv import this as it starts."""

import os

import psutil
from psutil import _psutil_windows as native

os.getppid = lambda: psutil.Process().ppid()
native.proc_exe = lambda pid: native.proc_cmdline(pid, use_peb=True)[0]
