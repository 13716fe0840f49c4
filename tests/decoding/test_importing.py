"""Weights that come in as they go out, and what export adds for hardware."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from support import (
    channel_of,
    code_of,
    decoder_of,
    dense,
    gbench,
    job_folders,
    randomise,
    rows_of,
    write,
)

from gbench import load_job
from gbench.decoding.export import export_decoder
from gbench.decoding.frames import FrameStream
from gbench.decoding.importing import import_weights
from gbench.errors import InputError

CODE = code_of("nr", 60, 24)
STREAM = FrameStream(CODE, channel_of("awgn", 3), 0, "x")
SMALL = "m=64 train.steps=5 test.frames=512 seeds=1 threads=1 report=false"
HEADER = "weight,iteration,check,variable,source_check,value\n"
DECODERS = [
    ("minsum", {"scale": 0.8, "offset": 0.3}),
    ("minsum", {"scale": 0.8, "bits": 5}),
    ("bp", {}),
    ("tuned_minsum", {}),
    ("tuned_minsum", {"bits": 5}),
    ("nbp", {}),
    ("nbp", {"share": "protograph", "schedule": "layered"}),
    ("nnms", {"share": "degree", "recurrent": True}),
    ("nnms", {"offset": 0.9, "bits": 5}),
    ("noms", {"scale": 0.7, "bits": 6, "step": 0.25, "share": "iterations"}),
    ("nnoms", {"channel_weights": True, "share": "edges"}),
    ("nnoms", {"channel_weights": True, "bits": 5, "schedule": "layered", "w": 0.4}),
]


@pytest.mark.parametrize(("name", "settings"), DECODERS)
@torch.no_grad()
def test_export_and_then_import_gives_the_same_outputs(name, settings):
    decoder, llr = randomise(decoder_of(CODE, name, 3, **settings)), STREAM.take(200).llr
    decoder.clamp_weights()
    export_decoder(decoder, STREAM, Path("out"))
    for path in [Path("out/weights.csv"), *Path("out").glob("parameters.csv")]:
        import_weights(again := decoder_of(CODE, name, 3, **settings), path)
        assert torch.equal(again(llr), decoder(llr))


@torch.no_grad()
def test_shared_weights_fit_an_unshared_decoder_also_as_a_spreadsheet_saves_them():
    decoder, llr = randomise(decoder_of(CODE, "nnms", 3, share="degree")), STREAM.take(50).llr
    export_decoder(decoder, STREAM, Path("out"))
    table = pd.read_csv("out/parameters.csv").sample(frac=1, random_state=0)
    options = {"sep": ";", "decimal": ",", "float_format": "%.15g", "encoding": "utf-8-sig"}
    table.rename(columns=str.title).to_csv("w.csv", index=False, lineterminator="\r\n", **options)
    import_weights(apart := decoder_of(CODE, "nnoms", 3), Path("w.csv"))
    assert torch.equal(apart(llr), decoder(llr))


@pytest.mark.parametrize(
    ("rows", "settings", "cause"),
    [
        ("scale,1,0,0,0,0.5", {}, "lacks a scale for iteration 2"),
        ("scale,1,0,0,0,1\nscale,2,0,0,0,1\nscale,3,0,0,0,1", {}, "has a scale for iteration 3"),
        ("scale,0,1,99,0,0.5", {}, r"\(1, 99\)"),
        ("scale,0,0,0,0,2.5", {}, "of 2 where the file has 2.5"),
        ("scale,1,0,0,0,1\nscale,2,0,0,0,0.5", {"share": "all"}, "decoder.share"),
        ("offset,0,0,0,0,0.5", {}, "offset of 0 where the file has 0.5"),
        ("scale,0,0,0,0,0.5", {"offset": 0.5}, "offset of 0.5 where the file has 0"),
        ("multiplier,0,0,0,0,12\nbias,0,0,0,0,0", {}, "decoder.bits"),
        ("gain,0,0,0,0,1", {}, "unknown weight"),
        ("scale,0,0,0,0,", {}, "no number"),
        ("scale,0,0,0,0,1\nscale,0,0,0,0,2", {}, "line 3"),
        ("", {}, "no weights"),
    ],
)
def test_a_file_that_the_decoder_cannot_match_is_refused(rows, settings, cause):
    write("w.csv", HEADER + rows)
    with pytest.raises(InputError, match=cause):
        import_weights(decoder_of(CODE, "nnms", 2, **settings), Path("w.csv"))


@pytest.mark.parametrize(
    "words",
    [
        "decoder=nnoms recipe=practical",
        "decoder=tuned_minsum",
        "decoder=ensemble decoder.members=2",
    ],
)
def test_a_job_starts_from_the_file_outlives_it_and_counts_as_pretrained(words):
    line = f"code=bch code.n=15 code.k=7 decoder.T=3 {words} {SMALL}"
    gbench(f"{line} seed=1 channel.ebn0_db=5 name=first")
    gbench("export first")
    (first,) = job_folders()
    shutil.copytree(f"runs/first/export/{first.name}", "out")
    path = "out" if "ensemble" in words else "out/parameters.csv"
    gbench(f"{line} decoder.weights={path} train.steps=0 name=second")
    (row,), llr = rows_of("second"), 1 + 2 * torch.randn(300, 15)
    assert "decoder.weights" in row["withheld"] and not row["bound"]
    shutil.rmtree("out")
    assert torch.equal(load_job(f"runs/jobs/{row['job_id']}")(llr), load_job(first)(llr))
    gbench("rescore second certify=fresh")
    assert float(rows_of("second")[0]["certificate"]) < 0.2


def test_an_edited_file_is_another_job():
    for name, value in (("a", 0.5), ("b", 0.75)):
        write("w.csv", f"{HEADER}scale,0,0,0,0,{value}")
        gbench(f"decoder.weights=w.csv {SMALL} name={name}")
    assert len(job_folders()) == 2


@pytest.mark.parametrize(
    "code",
    [
        CODE,
        code_of("nr", 200, 50, rv=[3, 0]),
        code_of("ccsds", 128),
        code_of("wifi", shortened=["5-40"]),
    ],
)
def test_the_exported_base_matrix_lifts_to_h(code):
    stream = FrameStream(code, channel_of("awgn", 3, modulation="qam16"), 0, "x")
    export_decoder(decoder_of(code, "minsum", 1), stream, Path("out"))
    facts = json.loads(Path("out/decoder.json").read_text())
    header, *lines = map(str.split, Path("out/base_matrix.txt").read_text().splitlines())

    def block(cell):
        shifts = [int(x) for x in cell.split("+") if x != "-1"]
        unit = np.eye(facts["Z"], dtype=int)
        return sum((np.roll(unit, x, axis=1) for x in shifts), 0 * unit)

    whole = np.block([[block(cell) for cell in line] for line in lines])
    rows, columns = (np.array(facts[f"uncut_{x}"]) - 1 for x in ("rows", "columns"))
    assert np.array_equal(whole[rows][:, columns], dense(code)) and int(header[2]) == facts["Z"]
    assert np.array_equal(np.array(facts["sent_order"]) - 1, code.in_symbols(4))


@pytest.mark.parametrize("ebn0_db", [-5, 10])
def test_test_frames_pass_and_fail_and_the_trace_follows_one_of_each(ebn0_db):
    decoder = decoder_of(CODE, "minsum", 4, bits=5, scale=0.75)
    export_decoder(decoder, FrameStream(CODE, channel_of("awgn", ebn0_db), 0, "x"), Path("out"))
    vectors, trace = (pd.read_csv(f"out/{name}.csv") for name in ("test_vectors", "trace"))
    message = vectors[vectors.variable <= CODE.k]
    is_wrong = (message.output * (1 - 2 * message.sent) <= 0).groupby(message.frame).any()
    assert is_wrong.tolist() == vectors.groupby("frame").fails.max().tolist() == [0] * 8 + [1] * 8
    assert set(trace.frame) == {1, 9}
    for (frame, t), own in trace.groupby(["frame", "iteration"]):
        given, by_bit = vectors[vectors.frame == frame], own.groupby("variable")
        totals = (given.input.to_numpy() + by_bit.message.sum().to_numpy()).clip(-63, 63)
        assert np.array_equal(totals, by_bit.total.first())
        assert t < 4 or np.array_equal(totals, given.output)
