"""Trains, measures and certifies a decoder."""

from pathlib import Path

from gbench.bounds.occam import frame_certificate
from gbench.checkpoint import module_arrays
from gbench.decoding import compression
from gbench.decoding.decoder import Decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.measure import errors_on, measure
from gbench.decoding.training import Schedule, Trainer
from gbench.files import Json
from gbench.stats import difference_se
from gbench.tasks import runtime
from gbench.tasks.contract import WEIGHTS, Score, Session, Trained
from gbench.tasks.decoder.plan import CODE_FILE, Config, bound_score, job_code

_HISTORY_FRAMES = 512


def train(config: Config, session: Session) -> Trained:
    device = runtime.use_device(config, session)
    checkpoints = runtime.checkpointer(config, session)
    code = job_code(config, session.folder)
    code.save(session.folder / CODE_FILE)
    decoder = Decoder(code, config.decoder, config.backend).to(device)
    initial = module_arrays(decoder)
    stream = FrameStream(code, config.channel, config.seed, "train")
    watched = stream.take(min(config.m, _HISTORY_FRAMES)).to(device)

    def record(step: int) -> None:
        if step.bit_count() <= 1 or step == config.train.steps:
            error = float(errors_on(decoder, watched)[0].mean())
            row = {"step": step, "frames": len(watched), "train_error": error}
            checkpoints.notes.setdefault("history", []).append(row)

    record(0)
    if config.decoder.trained:
        frames = stream.take(config.m).to(device)
        schedule = Schedule(**vars(config.train))
        Trainer(decoder, frames, schedule, config.seed).run(checkpoints, record)
    backend = "fused" if decoder.is_fused else "torch"
    columns = runtime.training_columns("ok", device, backend, checkpoints)
    history = checkpoints.notes["history"]
    return Trained(module_arrays(decoder), initial, history, columns, runtime.device_name(device))


def load(config: Config, folder: Path) -> Decoder:
    decoder = Decoder(job_code(config, folder), config.decoder)
    runtime.load_weights(decoder, folder / WEIGHTS)
    return decoder


def model(config: Config, folder: Path, certified: bool) -> Decoder:
    if not certified:
        return load(config, folder)
    description = runtime.certified_description(folder)
    return compression.decode(description, job_code(config, folder), config.decoder)


def score(config: Config, session: Session) -> Score:
    device = runtime.use_device(config, session)
    decoder = load(config, session.folder).to(device)
    decoder.backend = config.backend
    code, trained = decoder.code, config.decoder.trained
    untrained = Decoder(code, config.decoder, config.backend).to(device) if trained else None
    train_stream, test_stream = (
        FrameStream(code, config.channel, config.seed, name) for name in ("train", "test")
    )
    pause = session.stop_if_asked
    seen = measure(decoder, train_stream, config.m, untrained, between_chunks=pause)
    test = measure(
        decoder, test_stream, config.test.frames, untrained, device_noise=True, between_chunks=pause
    )

    weights = [weight.detach().abs() for weight in decoder.parameters() if weight.numel()]
    largest = max((float(weight.max()) for weight in weights), default=0.0)
    result = bound_score(config, code, seen.ber.mean, largest)
    result.add_errors(seen.ber, test.ber)
    result.columns |= {
        "steps": config.train.steps if trained else 0,
        "test_frames": config.test.frames,
        "test_fer": test.fer.mean,
        "baseline_error": test.baseline.mean,
        "gap_paired": test.paired.mean - seen.paired.mean,
        "gap_paired_se": difference_se(test.paired, seen.paired),
        "soft_gap": test.soft.mean - seen.soft.mean,
    }
    if config.certify:
        description = runtime.stored_description(session.folder, lambda: _compress(config, session))
        certified = compression.decode(description, code, config.decoder)
        held_out = measure(certified, test_stream, config.test.frames, between_chunks=pause)
        result.columns |= certificate(config, session.folder, description)
        result.columns["certified_test_error"] = held_out.ber.mean
    return result


def _compress(config: Config, session: Session) -> bytes:
    decoder = load(config, session.folder)
    stream = FrameStream(decoder.code, config.channel, config.seed, "train")
    return compression.compress(decoder, stream, config.m, session.stop_if_asked)


def certificate(config: Config, folder: Path, description: bytes) -> Json:
    code = job_code(config, folder)
    decoder = compression.decode(description, code, config.decoder)
    errors = measure(decoder, FrameStream(code, config.channel, config.seed, "train"), config.m).ber
    bits = 8 * len(description)
    return {
        "certificate": frame_certificate(errors, bits, config.delta),
        "certificate_bits": bits,
        "certified_train_error": errors.mean,
    }
