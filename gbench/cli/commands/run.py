"""Runs one job for each sweep point and seed, skipping finished ones."""

from gbench.cli.conduct import conduct
from gbench.cli.expand import expand


def main(argv: list[str]) -> int:
    return conduct(expand(argv))
