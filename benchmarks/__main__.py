"""Prints a Markdown table of ratios: the median over rounds, and their range."""

import argparse
import os
import sys
from pathlib import Path

from gbench.runner.workers import HEAP_SETTINGS

CPU_PARTS = (
    "released",
    "sionna",
    "training",
    "scaling",
    "layered",
    "curves",
    "ensembles",
    "osd",
    "networks",
    "bounds",
    "commands",
    "everything",
    "estimates",
    "rare",
    "searches",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"gpu, or some of: {', '.join(CPU_PARTS)}")
    parser.add_argument("--sionna", default="", help="the Python of an environment with Sionna")
    arguments = parser.parse_args()
    if not HEAP_SETTINGS.items() <= os.environ.items():
        # Jobs run with these, so every peer gets them too.
        os.execve(sys.executable, sys.orig_argv, os.environ | HEAP_SETTINGS)

    import torch

    from benchmarks import (
        commands,
        curves,
        decoders,
        ensembles,
        everything,
        layered,
        networks,
        osd,
        rare,
        released,
        searches,
    )

    torch.set_num_threads(1)
    print("| Work | Measured (range) | Target | Detail |\n|---|---|---|---|", flush=True)
    for part in arguments.parts or CPU_PARTS:
        if part == "released":
            released.against_release()
        elif part == "sionna" and _has_sionna(arguments.sionna):
            decoders.against_sionna(arguments.sionna)
        elif part == "sionna":
            print("| Against Sionna | not measured | | Sionna is not installed |")
        elif part == "training":
            decoders.training_steps()
        elif part == "scaling":
            decoders.test_pass()
            decoders.two_threads()
            decoders.block_length()
        elif part == "layered":
            layered.against_flooding()
            layered.training_step()
            if _has_sionna(arguments.sionna):
                layered.against_sionna(arguments.sionna)
        elif part == "curves":
            curves.points()
        elif part == "ensembles":
            ensembles.what_training_adds()
            ensembles.outside_the_table()
        elif part == "everything":
            everything.timings()
        elif part == "osd":
            osd.against_bp()
        elif part == "networks":
            networks.epochs({16: (1024, 1.5), 128: (128, 1.3), 200: (64, 1.0)})
        elif part == "bounds":
            networks.bounds_share()
        elif part == "commands":
            commands.start_up()
            commands.memory()
            commands.long_codes()
            commands.local_launcher()
            commands.thousand_jobs()
        elif part == "estimates":
            commands.estimates()
        elif part == "rare":
            rare.coverage()
            rare.coverage((4, 5, 6))
        elif part == "searches":
            searches.coin_flips()
        elif part == "rare_references":
            rare.plain_counts()
        elif part == "gpu" and torch.cuda.is_available():
            print(f"| On {torch.cuda.get_device_name()} | | | |")
            torch.backends.cudnn.allow_tf32 = False
            decoders.training_steps("cuda", "fused")
            networks.epochs({200: (8192, 2.0)}, "cuda")
        else:
            parser.error("torch sees no GPU" if part == "gpu" else f"there is no part {part}")


def _has_sionna(python: str) -> bool:
    return bool(python) and any(Path(python).parent.parent.glob("lib/*/site-packages/sionna"))


if __name__ == "__main__":
    main()
