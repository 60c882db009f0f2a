"""Importing this puts a process out of Ctrl-C's reach, as `start_child` puts a child."""

import os
import sys

if sys.platform != "win32":
    os.setpgrp()
