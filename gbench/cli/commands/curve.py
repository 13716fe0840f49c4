"""Simulates BER and FER against Eb/N0 for a sweep's decoders, with min-sum and BP beside them.

  channel.ebn0_db=0,1,2,3,4,5,6   the points; range(1,4.1,0.5) works too
  frame_errors=100                a point stops at this many failed frames,
  max_frames=1e6                  or at this many frames
  early_stop=false                stop decoding a frame once its syndrome is zero
  target_ber=1e-3                 where the gain in dB is read
  channel=awgn|rayleigh, seed=0, threads=, root=

It writes curve.csv, gains.csv and figures/waterfall.png to the sweep's folder. After an
interruption the same command goes on where it stopped.

Example: gbench curve nnms channel.ebn0_db=1,2,3,4 target_ber=1e-2"""

import itertools
import signal
from pathlib import Path

import torch

from gbench.cli.arguments import Arguments
from gbench.cli.output import number, say, show_table
from gbench.cli.stored import finished_decoders
from gbench.cli.values import format_value, parse_values
from gbench.files import Json, write_atomically
from gbench.limits import usable_cores
from gbench.report.page import write_picture
from gbench.report.waterfall import ebn0_at, waterfalls
from gbench.runner.table import format_csv
from gbench.schema import parse
from gbench.tasks.decoder.curves import CurveConfig, Curves


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=())
    arguments.only("root", "channel.ebn0_db", *CurveConfig.__dataclass_fields__)
    typed = {
        key.removeprefix("channel."): parse_values(key, text)
        for key, text in arguments.overrides.items()
        if key != "root"
    }
    settings = parse(CurveConfig, {k: v[0] if len(v) == 1 else v for k, v in typed.items()})
    folder, jobs = finished_decoders(arguments, "curve NAME [OVERRIDES]")
    for _, config, _ in jobs:
        settings.channels(config)
    torch.set_num_threads(settings.threads or usable_cores())
    signal.signal(signal.SIGTERM, signal.default_int_handler)

    curves, rows = Curves(settings), []
    for order, config, path in jobs:
        drawn_apart = ("decoder", "decoder.T", "code", "code.n", "code.d_v", "code.path")
        point = [f"{k}={format_value(v)}" for k, v in order.point.items() if k not in drawn_apart]
        job = {"job_id": order.job_id, "job": order.label, "point": " ".join(point)}
        job |= {name: order.columns[name] for name in ("code", "n", "d_v", "T")}
        for row in curves.rows(config, path):
            rows.append(job | row)
            say(
                f"{order.label}: {row['decoder']} at {row['ebn0_db']:g} dB: BER "
                f"{number(row['ber'])}, FER {number(row['fer'])} ({row['frames']:,} frames)"
            )

    gains = [
        _gain(list(group), settings.target_ber)
        for _, group in itertools.groupby(rows, lambda row: row["job_id"])
    ]
    table = format_csv(rows)
    _keep_earlier(folder, table)
    write_atomically(folder / "curve.csv", table)
    write_atomically(folder / "gains.csv", format_csv(gains))
    say(f"\nAt a BER of {settings.target_ber:g}:")
    shown = ["job", "ebn0_db", "gain_over_minsum_db", "gain_over_bp_db"]
    show_table(shown, [[gain[name] for name in shown] for gain in gains])
    if any(None in gain.values() for gain in gains):
        say("A value needs a point with errors on each side. Add points, or raise max_frames.")
    say("")
    for picture in waterfalls(rows):
        say(f"Plot:   {write_picture(picture, folder)}")
    say(f"Curves: {folder / 'curve.csv'}")
    return 0


def _keep_earlier(folder: Path, table: str) -> None:
    """Moves the last curve's tables aside if they have a line that the new one lacks."""
    earlier = folder / "curve.csv"
    if not earlier.exists() or set(earlier.read_bytes().splitlines()) <= set(
        table.encode().splitlines()
    ):
        return
    free = next(i for i in itertools.count(1) if not (folder / f"curve.{i}.csv").exists())
    for name in ("curve", "gains"):
        if (folder / f"{name}.csv").exists():
            (folder / f"{name}.csv").rename(folder / f"{name}.{free}.csv")
    say(f"The earlier curve is now in {folder / f'curve.{free}.csv'}.")


def _gain(rows: list[Json], target_ber: float) -> Json:
    own, minsum, bp = (
        ebn0_at([row for row in rows if row["role"] == role], target_ber)
        for role in ("job", "minsum", "bp")
    )
    gain = {"job_id": rows[0]["job_id"], "job": rows[0]["job"], "target_ber": target_ber}
    gain["ebn0_db"] = own
    for name, other in (("minsum", minsum), ("bp", bp)):
        gain[f"gain_over_{name}_db"] = None if own is None or other is None else other - own
    return gain
