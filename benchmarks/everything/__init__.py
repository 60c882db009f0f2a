"""Every page, route and command, on a small installation and a large one."""
