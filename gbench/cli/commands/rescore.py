"""Computes new scores from a sweep's stored weights. The models are not trained again.

  delta=, gamma=, test.frames=     other settings of the bounds and the test
  certify=, holdout=               add a certificate
  certify=fresh channel.ebn0_db=   certify the trained decoders at another Eb/N0
  measures=, risks=                choose the measures, or the risks, anew
  --config-dir DIR                 add your own bounds, measures and risks
  drop=NAME                        remove a bound or a measure; a list works too
  launcher=, device=, threads=     where it runs
  name=                            put the new table elsewhere; else the old moves to NAME.1

With no override, it fills in whatever a newer release of gbench has added. A bound holds for a
gamma that was fixed before seeing the data, so use gamma=auto to choose one.

Example: gbench rescore conv-width gamma=auto name=conv-width-auto"""

from gbench.cli.means import run_and_show
from gbench.runner.planning.stored import plan_stored


def main(argv: list[str]) -> int:
    return run_and_show(plan_stored(argv, resuming=False))
