"""Prints ratios of CPU times. Both sides of each are measured in turns, within this run."""

import argparse

from . import scaling, start_up


def main():
    parser = argparse.ArgumentParser(prog="make bench", description=__doc__)
    parser.add_argument("--rounds", type=int, default=7, help="measurements behind each median (default: 7)")
    rounds = parser.parse_args().rounds
    start_up.report(rounds)
    print()
    scaling.report(rounds)


if __name__ == "__main__":
    main()
