from collections.abc import Callable

# Told what is being done, how many are finished, and how many there are (None if uncounted).
Progress = Callable[[str, int, int | None], None]


def silent(stage: str, done: int, total: int | None) -> None:
    pass
