"""A user's model starts fresh, is stored whole, and gets only the guarantees that it has earned."""

from pathlib import Path

import numpy as np
import pytest
import torch
from scipy import stats
from support import SMALL, gbench, job_folders, rows_of, run_here, write
from torch import nn

import gbench as api
from gbench.core.files import read_arrays
from gbench.decoding.training import Trainer

ADAM = "train.optimizer=adam train.loss=cross_entropy train.lr=0.02 train.weight_decay=0"
OWN = f"cnn=own {ADAM} train.epochs=15 dataset=file dataset.path=coins.npz seeds=1 threads=1"
OWN += " report=false name=x --config-dir mine"
DECODER = f"{SMALL} decoder=own name=x --config-dir mine"


@pytest.fixture(autouse=True)
def coins():
    """Every classifier's true error is a half."""
    rng = np.random.default_rng(0)
    inputs, labels = rng.normal(size=(250, 40)).astype("f4"), rng.integers(2, size=250)
    np.savez("coins.npz", x=inputs, y=labels)
    return torch.tensor(inputs), torch.tensor(labels)


def component(group, source, keys=""):
    write(f"mine/{group}/own.yaml", f"_target_: own.build\n{keys}")
    write(f"mine/{group}/own.py", source)


def network(body, above=""):
    imports = "import functools, random\nimport numpy as np, torch\nfrom torch import nn\n"
    component("cnn", f"{imports}{above}\ndef build(shape, classes):\n    {body}\n")


LAYERS = "nn.Sequential(nn.Linear(40, 64), nn.ReLU(), nn.Linear(64, 2))"
KEPT = {
    "global": ("return NET", f"NET = {LAYERS}"),
    "cached": ("return made()", f"made = functools.cache(lambda: {LAYERS})"),
    "storage": (
        "net = nn.Linear(40, 2); net.weight = nn.Parameter(START); return net",
        "START = torch.randn(2, 40) / 10",
    ),
}


@pytest.mark.parametrize("kind", KEPT)
def test_each_job_and_each_hold_out_starts_from_the_untrained_model(kind):
    network(*KEPT[kind])
    rows = run_here(f"{OWN} seeds=8 certify=holdout holdout=0.3 delta=0.1")
    assert sum(row["certificate"] < 0.5 for row in rows) <= stats.binom.ppf(0.99, 8, 0.1)
    starts = [read_arrays(folder / "init.safetensors")[0] for folder in job_folders()]
    name = next(name for name in starts[0] if name.endswith("weight"))
    assert len({start[name].tobytes() for start in starts}) == 1


PROJECTED = """
class Net(nn.Module):
    def __init__(self, matrix):
        super().__init__()
        self.matrix, self.head = torch.as_tensor(matrix).float(), nn.Linear(200, 2)
    def forward(self, x):
        return self.head(x @ self.matrix)
"""


@pytest.mark.parametrize(
    "drawn", ["np.random.randn(40, 200)", "[[random.random()] * 200 for _ in range(40)]"]
)
def test_state_that_global_generators_give_comes_back_with_the_stored_model(drawn, coins):
    network(f"return Net({drawn})", PROJECTED)
    gbench(OWN)
    (row,) = rows_of("x")
    wrong = api.load_job(row["job_id"])(coins[0]).argmax(dim=1) != coins[1]
    expected = 200 * float(row["train_error"]) + 50 * float(row["test_error"])
    assert wrong.sum().item() == round(expected)


DRIFTING = """
SEEN = [0]
class Net(nn.Linear):
    def __init__(self):
        super().__init__(40, 2)
        self.register_buffer("shift", torch.zeros(2), persistent=False)
        self.calls = 0
    def forward(self, x):
        self.calls += self.training
        if self.training and self.calls > {after}:
            {change}
        return super().forward(x) + self.shift + SEEN[0]
"""


@pytest.mark.parametrize(
    ("change", "after", "status", "message"),
    [
        ("self.shift += 1", 0, 2, "training changes shift outside"),
        ("self.shift += 1", 20, 1, "training changes shift outside"),
        ("SEEN[0] += 1", 20, 1, "not in a global"),
    ],
)
def test_a_model_that_its_stored_weights_do_not_give_has_no_row(change, after, status, message):
    network("return Net()", DRIFTING.format(change=change, after=after))
    ended = gbench(OWN, status=status)
    assert message in ended.out + ended.err and not list(Path().rglob("weights.safetensors"))


def test_a_model_from_a_generator_of_its_own_is_refused():
    network("return Net(np.random.default_rng().normal(size=(40, 200)))", PROJECTED)
    assert "not come out the same" in gbench(OWN, status=2).err


def memorised(inputs, labels):
    model = nn.Sequential(nn.Linear(40, 64), nn.ReLU(), nn.Linear(64, 2))
    optimiser = torch.optim.Adam(model.parameters(), 0.02)
    for _ in range(60):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs), labels).backward()
        optimiser.step()
    return model.state_dict()


@pytest.mark.parametrize(
    "loaded",
    [
        "torch.load('start.pt')",
        "__import__('safetensors.torch').torch.load_file('start' + '.safe' + 'tensors')",
        "{k: v + 1e-3 * torch.randn(v.shape) for k, v in torch.load('start.pt').items()}",
    ],
)
def test_weights_from_elsewhere_get_no_certificate_until_the_user_vouches_for_them(loaded, coins):
    import safetensors.torch

    torch.save(weights := memorised(*coins), "start.pt")
    safetensors.torch.save_file(weights, "start.safetensors")
    network(f"net = {LAYERS}; net.load_state_dict({loaded}); return net")
    out = gbench(f"{OWN} train.epochs=0 dataset.scaling=none certify=holdout,true,pac_bayes").out
    assert "cnn.pretrained_elsewhere=true" in out and "Quote" not in out
    for row in rows_of("x"):
        assert row["certificate"] == row["bound_graf"] == ""
        assert row["status_galanti_corrected"] == "proved"  # it holds for all weights at once
    assert "may start from weights" in gbench("verify x", status=2).err

    assert (
        "Quote"
        in gbench("rescore x cnn.pretrained_elsewhere=true certify=holdout report=false").out
    )
    assert "verified" in gbench("verify x").out and len(job_folders()) == 1


@pytest.mark.parametrize(
    ("body", "above"),
    [
        (f"torch.manual_seed(3); return {LAYERS}", ""),
        ("return Net(torch.arange(8000.0).view(40, 200).cos())", PROJECTED),
        ("return nn.Linear(int(open('size.txt').read()), classes)", ""),
        (
            "return Net(torch.arange(8000.0).view(int(open('size.txt').read()), -1).sin())",
            PROJECTED,
        ),
    ],
)
def test_fixed_weights_and_files_of_settings_need_no_assertion(body, above):
    write("size.txt", "40")
    network(body, above)
    assert run_here(f"{OWN} train.epochs=1 certify=holdout")[0]["certificate"] > 0.5


@pytest.mark.parametrize(
    "body",
    [
        "net = nn.Linear(40, 2); net.near = [NearestCentroid().fit(np.eye(4), [0, 1, 0, 1])]; "
        "return net",
        "net = nn.Linear(40, 2); net.weight.data[0] = torch.tensor(np.loadtxt('w.txt')); "
        "net.weight.data[1] = 0; return net",
    ],
)
def test_a_fitted_estimator_and_weights_in_a_short_text_come_from_elsewhere(body):
    np.savetxt("w.txt", np.random.randn(40), "%.4f")
    network(body, "from sklearn.neighbors import NearestCentroid")
    assert "pretrained_elsewhere=true" in gbench(f"plan {OWN}").out


def test_a_frozen_wrapper_around_a_trained_decoder_gets_no_bound():
    gbench(f"{SMALL} code=tanner m=100 train.steps=200 name=first")
    source = f"""
        import gbench, torch
        class Wrapper(torch.nn.Module):
            def __init__(self):
                super().__init__()
                self.hidden = [gbench.load_job({rows_of("first")[0]["job_id"]!r})]
            def forward(self, llr):
                return self.hidden[0](llr).detach()
        def build(H):
            return Wrapper()
    """
    component("decoder", source)
    line = f"{DECODER} code=tanner m=100 certify=true"
    assert "decoder.pretrained_elsewhere=true" in gbench(line).out
    (row,) = rows_of("x")
    assert row["train_error"] == rows_of("first")[0]["train_error"]
    assert not any(row[k] for k in row if k.startswith(("bound", "error_bound", "certificate_f")))
    assert row["certificate"] == "" and "1 finished" in gbench(line).out
    gbench(f"bound {DECODER} code=tanner name=theory")
    assert rows_of("theory")[0]["bound_hoeffding"] == ""


CHANNEL = """
    import torch
    def build(rate):
        def send(bits, generator):
            count, n = bits.shape
            rand = lambda *shape: torch.rand(shape, generator=generator)
            sigma = 0.7 + 0.3 * ({})
            noise = sigma * torch.randn(count, n, generator=generator)
            return 2 * (1 - 2 * bits + noise) / sigma**2
        return send
"""


@pytest.mark.parametrize(
    ("spread", "cause"),
    [
        ("rand(1, 1) / 3", "share something"),
        ("rand(1, n)", "share something"),
        ("torch.linspace(0, 1, count)[:, None]", "its place"),
        ("rand(count + 3).unfold(0, 4, 1).mean(1, True) * 3", "share something|frame before"),
        ("rand(count, 1)", None),
        ("rand(count, n)", None),
        ("torch.linspace(0, 1, n)", None),
    ],
)
def test_frames_that_depend_on_each_other_get_no_guarantee(spread, cause):
    component("channel", CHANNEL.format(spread))
    gbench(f"{SMALL} decoder=minsum channel=own certify=holdout name=x --config-dir mine")
    (row,) = rows_of("x")
    given = {bool(row[key]) for key in ("certificate", "bound", "error_bound", "test_error_hi")}
    assert given == {cause is None} and row["test_error"]
    assert (
        any(each in row["withheld"] for each in cause.split("|")) if cause else not row["withheld"]
    )


def test_certificates_with_an_snr_for_each_frame_fail_no_more_often_than_delta():
    component("channel", CHANNEL.format("rand(count, 1)"))
    line = f"{SMALL} decoder=minsum channel=own --config-dir mine"
    true = run_here(f"{line} test.frames=1e5 seed=99")[0]["test_error"]
    rows = run_here(f"{line} m=2000 seeds=12 certify=holdout holdout=0.5 delta=0.1")
    assert sum(row["certificate"] < true for row in rows) <= stats.binom.ppf(0.99, 12, 0.1)


def test_a_changed_subclass_of_a_decoder_gets_no_theorem_and_counts_all_its_weights():
    source = """
        from gbench.decoding.decoders.min_sum import Nnms
        class Same(Nnms):
            T: int = 2
        class Other(Same):
            def check_rule(self, inputs, weights):
                return super().check_rule(inputs, weights).roll(1, 0).tanh()
    """
    write("mine/decoder/own.py", source)
    for name in ("Same", "Other"):
        write(f"mine/decoder/{name}.yaml", f"_target_: own.{name}\n")
    gbench(f"{DECODER} decoder=Same,Other code=tanner m=200")
    same, other = rows_of("x")
    assert (same["theorem"], same["theorem_status"]) == ("adiga_nnms", "published")
    assert (other["theorem"], other["bound_adiga_nnms"]) == ("light_cone", "")
    gbench("bound decoder=Other m=1e9 name=b --config-dir mine")
    kappa = (32 * int(other["n_params"]) * np.log(2) + np.log(155 / 0.05)) / 1e9
    assert float(rows_of("b")[0]["bound"]) == pytest.approx((kappa / 2) ** 0.5)


def test_a_changed_subclass_of_a_channel_or_a_network_is_really_run():
    source = """
        from gbench.decoding.channels.gaussian import Awgn
        class build(Awgn):
            def build(self, rate):
                return lambda bits, generator: 1 - 2 * bits
    """
    component("channel", source, "ebn0_db: -5\n")
    assert run_here(f"{SMALL} decoder=minsum channel=own --config-dir mine")[0]["test_error"] == 0
    source = """
        from torch import nn
        from gbench.networks.models.paper import Conv
        class build(Conv):
            def build(self, shape, classes):
                return nn.Sequential(*super().build(shape, classes), nn.Tanh())
    """
    component("cnn", source, "depth: 1\nwidth: 2\nkernel: 2\n")
    (row,) = run_here("cnn=own scale=smoke certify=true --config-dir mine")
    assert (row["backend"], row["bound_galanti_corrected"]) == ("torch", None)
    assert row["certificate_bits"] > 0


def test_the_layout_of_a_gradient_or_a_weight_changes_no_weight():
    source = """
        import torch
        class build(torch.nn.Module):
            def __init__(self, H, form):
                super().__init__()
                self.H, self.form = torch.tensor(H.toarray()).float(), form
                start = torch.zeros(7, 6)[:, ::2] if form == "sliced" else torch.zeros(7, 3)
                self.w = torch.nn.Parameter(start)
            def forward(self, llr):
                p = (llr @ self.H.T).tanh()
                if self.form == "einsum":
                    return llr + torch.einsum("bc,nc->bn", p, self.w)
                return llr + p @ self.w.T
    """
    component("decoder", source, "form: product\n")
    run_here(f"{DECODER} decoder.form=product,einsum,sliced")
    first, *others = (read_arrays(x / "weights.safetensors")[0]["w"] for x in job_folders())
    assert len(others) == 2 and np.abs(first).max() > 0.05
    for weights in others:
        np.testing.assert_allclose(weights, first, atol=1e-5)


def test_certify_holdout_refuses_a_model_that_looks_at_the_whole_batch(coins):
    model = nn.Sequential(nn.BatchNorm1d(40, track_running_stats=False), nn.Linear(40, 2))
    with pytest.raises(api.InputError, match="rest of the batch"):
        api.certify_holdout(model, *coins)
    images = nn.Sequential(nn.BatchNorm2d(1, track_running_stats=False), nn.Flatten(), model[1])
    with pytest.raises(api.InputError, match="rest of the batch"):
        api.certify_holdout(images, coins[0].view(-1, 1, 5, 8), coins[1])


@pytest.mark.parametrize("line", ["train.batch_size=1", "m=1"])
def test_batch_normalisation_on_one_sample_is_refused_before_any_work(line):
    error = gbench(f"cnn=mlp cnn.batch_norm=true scale=smoke {line}", status=2).err
    assert "batch of one sample" in error and not Path("runs").exists()


def test_a_decoders_hold_out_trains_on_none_of_the_frames_that_it_is_tested_on(monkeypatch):
    sizes, start = [], Trainer.__init__

    def noted(self, decoder, code, frames, *rest):
        sizes.append(len(frames))
        start(self, decoder, code, frames, *rest)

    monkeypatch.setattr(Trainer, "__init__", noted)
    run_here(f"{SMALL} m=100 certify=holdout holdout=0.4")
    assert sizes == [100, 60]


@pytest.mark.parametrize("line", ["", "recipe=practical decoder=nnoms", "decoder=tuned_minsum"])
def test_a_decoders_hold_out_is_the_decoder_that_fewer_frames_give(line):
    line = f"{SMALL} code=tanner train.batch_size=64 {line}"
    run_here(f"{line} m=120 certify=holdout holdout=0.75", "held")
    run_here(f"{line} m=30", "fewer")
    held = read_arrays(job_folders("held")[0] / "holdout-0.75.safetensors")[0]
    fewer = read_arrays(job_folders("fewer")[0] / "weights.safetensors")[0]
    assert all(np.array_equal(held[name], fewer[name]) for name in fewer)


def test_a_hold_outs_standardisation_owes_nothing_to_the_held_out_samples():
    # Each sample has a column of its own, so a column's mean shows whether that sample counted.
    np.savez("coins.npz", x_train=np.eye(40), y_train=np.arange(40) % 2, x_test=np.ones((2, 40)),
             y_test=[0, 1])  # fmt: skip
    network("return nn.Linear(40, 2)")
    run_here(f"{OWN} certify=holdout holdout=0.25")
    mean, _ = read_arrays(job_folders()[0] / "holdout-0.25.safetensors")[1]["standardisation"]
    assert sorted(mean) == pytest.approx([0] * 10 + [1 / 30] * 30)


def test_code_that_never_runs_and_a_table_of_sines_cost_no_certificate():
    above = f"""{PROJECTED}
import copy
if __name__ == "__main__":
    build((40,), 2).load_state_dict(torch.load("start.pt")).fit().backward()
"""
    body = "net = Net(torch.arange(8000.0).view(40, 200).sin()); net.register_buffer('a', "
    network(body + "torch.tensor([0.4, 0.5, 0.6])); return copy.deepcopy(net)", above)
    assert run_here(f"{OWN} train.epochs=1 certify=holdout")[0]["certificate"] > 0.5


def test_a_network_that_beats_chance_before_training_has_seen_such_data():
    """Its data comes from a formula, so it fits itself with no file and no typed number."""
    made = "x = torch.randn(300, 40, generator=torch.Generator().manual_seed(1)); y = x[:, 0] > 0"
    exec(made, found := {"torch": torch})
    np.savez("coins.npz", x=found["x"], y=found["y"])
    fit = "net.weight.data = torch.stack([x[~y].mean(0), x[y].mean(0)])"
    network(f"{made}; net = nn.Linear(40, 2); {fit}; return net")
    assert "right before it is trained" in gbench(f"plan {OWN}").out
    network("return nn.Linear(40, 2)")
    assert "withheld" not in gbench(f"plan {OWN}").out


JITTER = """
class Jitter(nn.Module):
    def forward(self, x):
        return x + torch.randn_like(x) if self.training else {}
"""


@pytest.mark.parametrize(
    ("in_eval", "is_bounded"),
    [("x", True), ("x.clamp(max=1e9)", False), ("x if x.max() < 1e9 else 0 * x", False)],
)
def test_a_layer_costs_the_bounds_only_if_it_acts_in_eval_mode_and_then_is_named(
    in_eval, is_bounded
):
    network(f"return nn.Sequential(Jitter(), *{LAYERS})", JITTER.format(in_eval))
    out, (row,) = gbench(f"{OWN} train.epochs=1 report=true").out, rows_of("x")
    assert bool(row["bound_galanti_corrected"]) == is_bounded
    for text in (out, row["declined"], Path("runs/x/report.html").read_text()):
        assert ("Jitter is not a convolution" in text) != is_bounded


def test_a_transformer_gets_the_measures_that_need_no_layers_and_reasons_for_the_rest():
    block = "nn.TransformerEncoderLayer(8, 2, 8, dropout=0.0, batch_first=True)"
    network(
        f"return nn.Sequential(nn.Unflatten(1, (5, 8)), {block}, nn.Flatten(), nn.Linear(40, 2))"
    )
    out = gbench(f"{OWN} train.epochs=1 measures=[param_norm,fro_dist,sharpness,spec_dist]").out
    (row,), (folder,) = rows_of("x"), job_folders()
    start, end = (read_arrays(folder / f"{x}.safetensors")[0] for x in ("init", "weights"))
    matrices = [name for name in end if end[name].ndim > 1]
    assert float(row["measure_param_norm"]) == pytest.approx(
        sum((end[k] ** 2).sum() for k in matrices)
    )
    moved = sum(((end[k] - start[k]) ** 2).sum() for k in matrices)
    assert float(row["measure_fro_dist"]) == pytest.approx(moved, rel=1e-5)
    assert float(row["measure_sharpness"]) > 0 and "measure_spec_dist is empty: Multihead" in out
