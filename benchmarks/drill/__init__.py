"""Breaking a running installation in every way that it promises to survive."""
