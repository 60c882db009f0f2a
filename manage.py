#!/usr/bin/env python3
"""Run a reviewqueue command from a checkout."""

from reviewqueue.cli.main import main

if __name__ == "__main__":
    main()
