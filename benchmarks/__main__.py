"""Prints ratios of CPU times. Both sides of each are measured alternately, within this run."""

import argparse

from . import scaling, start_up


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="measurements behind each median (default: 7)")
    parser.add_argument("--axes", nargs="+", metavar="GLOB", help="only these rows of the table of growth")
    arguments = parser.parse_args()
    if not arguments.axes:
        start_up.report(arguments.rounds)
        print()
    scaling.report(arguments.rounds, arguments.axes or ["*"])


if __name__ == "__main__":
    main()
