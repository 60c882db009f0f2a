"""Find planted rings among a million simulated payments, or try rings as a model's inputs."""

import argparse

from benchmarks import serving
from benchmarks.results import report
from benchmarks.rings import inputs


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.rings", description=__doc__)
    parser.add_argument("--payments", type=int, default=1_000_000)
    parser.add_argument("--seed", type=int, default=2)
    parser.add_argument("--inputs", action="store_true", help="try three seeds' rings as inputs")
    serving.add_database_arguments(parser)
    if (options := parser.parse_args()).inputs:
        report(inputs.measure(options.payments, range(options.seed, options.seed + 3)))
        return
    with serving.scratch_settings(options):
        from benchmarks.rings import finding

        report(finding.measure(options.payments, options.seed))


if __name__ == "__main__":
    main()
