"""Limits the true error of a classifier that was trained elsewhere, from a CSV file of predictions.

Each row is a sample that training, tuning and the choice of the model never saw.

  label=, prediction=   the columns of true and of predicted classes (label, prediction)
  prediction=[p0,p1]    or a column of scores for each class, in the classes' sorted order
  risks=                class_error, balanced_error, or your own with --config-dir DIR
  delta=                the probability with which a limit may fail (0.05)
  threshold=            if the predictions are scores for class 1, the least that predicts it
  classes=[cat,dog]     all the classes, where the file does not show them or their order
  tried=                how many models, all fixed beforehand, were scored on these rows (1)
  group=                the column that says which rows belong together, such as a patient
  independent=true      asserts that each row was drawn afresh, though an id repeats
  name=, root=          it writes runs/<name>/certificate.json; the default name is the file's

Example: gbench certify predictions.csv label=truth prediction=guess risks=class_error"""

from pathlib import Path
from typing import TYPE_CHECKING

from gbench.cli.output import say, show_table
from gbench.core.settings import Settings
from gbench.core.shell import command_line
from gbench.core.words import upper_figure
from gbench.runner.planning.arguments import Arguments
from gbench.runner.planning.values import names_in, parse_values
from gbench.store.sweep import CERTIFICATE, check_certificate_folder, keep_certificate

if TYPE_CHECKING:
    from gbench.networks.predictions.certificate import Certificate


class _Keys(Settings):
    delta: float = 0.05
    threshold: float | None = None
    tried: int = 1
    independent: bool = False


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, names=True)
    texts = ("label", "prediction", "group", "classes", "risks", "name", "root")
    arguments.only(*texts, *_Keys.model_fields)
    path = Path(arguments.one_word("certify FILE [label=COLUMN] [prediction=COLUMN]")).expanduser()
    keys = arguments.settings(_Keys)
    name = arguments.text("name") or path.name.lstrip(".").partition(".")[0]
    check_certificate_folder(arguments.root, name)
    risks, classes = names_in(arguments, "risks"), names_in(arguments, "classes")
    label, typed = (arguments.text(key) or key for key in ("label", "prediction"))
    (predictions,) = parse_values("prediction", typed) if typed[0] == "[" else [[typed]]

    from gbench.networks.predictions.certifying import Request

    request = Request(**keys.dump(), risks=risks, classes=classes, config_dir=arguments.config_dir)
    found = request.of_file(path, label, predictions, arguments.text("group"))
    if moved := keep_certificate(found.save, arguments.root, name):
        say(f"The earlier certificate is now in {moved}.")
    show(found)
    say(f"\nThis checks it: {command_line('verify', str(arguments.root / name / CERTIFICATE))}")
    return 0


def show(found: "Certificate") -> None:
    """Prints each limit from `gbench certify` beside its counts, and what all assume."""
    for note in found.notes:
        say(note)
    say("")
    lines = []
    for risk, limit in found.risks.items():
        counts = found.counts.get(risk, {})
        lines.append([risk, counts.get("wrong"), counts.get("samples"), upper_figure(limit)])
    show_table(["risk", "wrong", "samples", "at most"], lines)
    sentences = [f"\nEach limit holds with probability {1 - found.delta:.12g}."]
    if any("class" in x for x in found.counts.values()):
        sentences.append("The classes' limits hold together.")
    if found.tried > 1:
        sentences.append(f"They pay for a choice among {found.tried:,} models.")
    say(" ".join([*sentences, "They assume:"]))
    for assumption in found.assumptions:
        say(f"  {assumption['statement'].removesuffix('.')} ({assumption['status']}).")
