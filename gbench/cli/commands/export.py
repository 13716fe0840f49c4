"""Writes each decoder of a sweep to runs/<name>/export/<job_id>/, for use without gbench.

The weights come with their (iteration, check, variable) indices as CSV, .npz and .mat, and H as
alist. certified=true exports the compressed decoders that certificates describe.

Example: gbench export nnms-T"""

from gbench.cli.arguments import Arguments
from gbench.cli.stored import finished_decoders
from gbench.errors import require


def main(argv: list[str]) -> int:
    arguments = Arguments.parse(argv, options=())
    arguments.only("root", "certified")
    choice = (arguments.text("certified") or "false").lower()
    require(choice in ("true", "false"), "certified must be true or false.")
    folder, jobs = finished_decoders(arguments, "export NAME")
    from gbench.decoding.export import export_decoder
    from gbench.tasks.decoder.job import model

    for order, config, path in jobs:
        target = folder / "export" / (order.job_id + "-certified" * (choice == "true"))
        export_decoder(model(config, path, choice == "true"), config.channel.llr_max, target)
        print(f"{order.label}: {target}")
    return 0
