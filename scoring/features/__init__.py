"""From payments to the inputs that a model reads."""
