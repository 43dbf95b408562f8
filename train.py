"""Trains an agent or tunes a rule: `python train.py --help`."""

from scalegym.cli.train import main

if __name__ == "__main__":
    raise SystemExit(main())
