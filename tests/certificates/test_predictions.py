"""`gbench certify` and `gbench.certify`: a model that was trained elsewhere."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats
from sklearn.linear_model import LogisticRegression
from support import EXAMPLES, SMALL, gbench, write
from torch import nn
from torch.utils import data

import gbench as api

RNG = np.random.default_rng(0)
TRUTH = RNG.choice(["bénin", "malignant", "normal"], 600, p=[0.6, 0.1, 0.3])
GUESS = np.where(RNG.random(600) < 0.15, RNG.permutation(TRUTH), TRUTH)
CLEAN = "truth,guess\n" + "".join(f"{a},{b}\n" for a, b in zip(TRUTH, GUESS, strict=True))
COMMAND = "certify p.csv label=truth prediction=guess risks=class_error delta=0.05 name=mine"
INPUTS = torch.tensor(RNG.normal(size=(300, 5)), dtype=torch.float32)
LABELS = (INPUTS[:, 0] + 0.5 * INPUTS[:, 1] > 0).long()
WRONG = ((INPUTS[:, 0] > 0) != LABELS).numpy()


def exact(wrong, delta=0.05):
    test = stats.binomtest(int(np.sum(wrong)), len(wrong), alternative="less")
    return test.proportion_ci(1 - delta, method="exact").high


def certified(content, more="", status=0):
    Path("p.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    ended = gbench(f"{COMMAND} {more}", status=status)
    return ended.err if status else json.loads(Path("runs/mine/certificate.json").read_text())


def numbers(content, more=""):
    """The certificate, less its sentences on the file's columns."""
    return certified(content, more) | {"notes": None}


def test_each_class_has_scipys_exact_limit_at_its_share_of_delta():
    found, wrong = certified(CLEAN, "risks=class_error,balanced_error"), TRUTH != GUESS
    each = [exact(wrong[name == TRUTH], 0.05 / 3) for name in np.unique(TRUTH)]
    assert (found["samples"], found["delta"]) == (600, 0.05)
    assert found["certificate"] == found["risks"].pop("error") == pytest.approx(exact(wrong))
    assert found["risks"].pop("balanced_error") == pytest.approx(np.mean(each), rel=0.05)
    assert list(found["risks"].values()) == pytest.approx(each)
    assert "class_error_malignant" in found["risks"]
    assert {x["status"] for x in found["assumptions"]} == {"unchecked"}


def test_the_classes_limits_hold_together_and_would_not_at_the_whole_of_delta():
    rng, failed = np.random.default_rng(0), [0, 0]
    for _ in range(150):
        labels = rng.integers(6, size=600)
        guesses = np.where(rng.random(600) < 0.3, (labels + 1) % 6, labels)
        for place, delta in enumerate((0.15, 6 * 0.15)):
            risks = api.certify(guesses, labels, risks="class_error", delta=delta).risks
            failed[place] += min(x for name, x in risks.items() if name != "error") < 0.3
    assert failed[0] <= stats.binom.ppf(0.99, 150, 0.15) < 60 < failed[1]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.replace(",", ";"),
        lambda text: text.replace(",", "\t"),
        lambda text: "sep=;\n" + text.replace(",", ";"),
        lambda text: text.replace("truth,guess", '" Truth ","GUESS"') + ",\n,\n\n",
        lambda text: text.replace(",", " , ").replace("\n", ",\n"),
        lambda text: text.replace(",bénin", ",be\u0301nin"),
        lambda text: pd.DataFrame({"guess": GUESS, "note": "a, b", "truth": TRUTH}).to_csv(),
    ],
)
def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_certificate(saved):
    assert numbers(saved(CLEAN)) == numbers(CLEAN)


def test_classes_that_a_spreadsheet_rewrote_are_the_same_classes():
    plain = numbers("truth,guess\n1,1\n0,1\n0,0\n")
    assert numbers("truth;guess\n1;1,0\n0;1,0\n0;0,0\n") == plain
    assert numbers("truth,guess\n1,TRUE\n0,True\n0,FALSE\n") == plain
    assert numbers("truth,guess\n1,0.9\n0,0.6\n0,0.2\n", "threshold=0.5") == plain
    assert numbers("truth,guess\n1,2.5\n0,0.1\n0,-3\n") == plain


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "UTF-8"),
        ("truth,guess\n", "no row"),
        ("truth,gues\na,a\n", "no column guess"),
        ("truth,guess\na,a\nb,\n", "line 3 has no guess"),
        ("truth,guess\ncat,0\ndog,1\n", "is ever a label"),
        ("truth,guess\ncat,Cat\ndog,dog\n", "capitals"),
        ("truth,guess\n1,0.9\n0,0.2\n", "threshold=0.5"),
        ("truth,guess\n1,86.9\n0,43.3\n", "percentages"),
        ("truth,guess\n" + "".join(f"{x // 50},{x}\n" for x in range(100)), "with threshold="),
        ("truth,guess\n1.5,1.4\n0.3,0.2\n", "for a classifier"),
        ("truth,guess,split\n1,1,train\n0,0,test\n", "training rows"),
        ("truth,guess,stage\n1,1,Training\n0,0,holdout\n", "training rows"),
        ("truth,guess,in_train\n1,1,TRUE\n0,0,FALSE\n", "training rows"),
        (
            "truth,guess,scan\n" + "".join(f"{x % 2},1,s{x % 40}\n" for x in range(160)),
            "group=scan",
        ),
        ("truth,guess\n" + "2,0\n1,1\n" * 9, "Code them alike"),
        ("truth,guess\n" + "0,0\n1,1\n255,1\n" * 9, "255 may mark rows"),
        ("truth,guess\n1,0.9\n0,-1e-12\n0,0.2\n0,0.3\n", "threshold=0.5"),
        ("truth,guess\n1,0.9\n0,#VALUE!\n0,0.2\n", "line 3"),
        ("truth,guess,patient_id\n1,1,7\n0,0,7\n", "group=patient_id"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_doubtful_file_is_refused_with_its_cause(content, message):
    assert message in certified(content, status=2)
    assert not Path("runs/mine").exists()


def test_a_class_that_no_label_shows_counts_in_the_balanced_error():
    text, risks = "truth,guess\n" + "a,a\nb,b\n" * 50, "risks=balanced_error"
    two = exact(np.zeros(50), 0.05 / 3)
    named = certified(text, f"{risks} 'classes=[a,b,c]'")
    assert named["risks"]["balanced_error"] == pytest.approx((2 * two + 1) / 3)
    predicted = certified(text + "a,c\n", risks)
    assert predicted["risks"]["balanced_error"] > 1 / 3 and "No label is c" in predicted["notes"][1]


def test_it_says_which_columns_and_how_many_rows_it_used():
    Path("p.csv").write_text("Label,Prediction,better\n" + "a,a,a\nb,a,b\n" * 9)
    out = " ".join(gbench("certify p.csv").out.split())
    for text in (out, Path("runs/p/certificate.json").read_text()):
        assert "18 rows from the column Label" in text and "from Prediction" in text
        assert "does not use better" in text


def test_the_best_of_several_models_pays_for_the_choice():
    found = certified(CLEAN, "tried=50")
    assert found["certificate"] == pytest.approx(exact(TRUTH != GUESS, 0.05 / 50))
    assert "verified" in gbench("verify mine").out
    assert "whole number" in certified(CLEAN, "tried=0", status=2)


def test_a_column_of_scores_for_each_class_gives_the_certificate_of_their_largest():
    names = np.unique(TRUTH)
    scores = pd.DataFrame(0.2 + 0.4 * (GUESS[:, None] == names), columns=["a", "b", "c"])
    text = scores.assign(truth=TRUTH).to_csv(index=False)
    assert numbers(text, "'prediction=[a,b,c]'") == numbers(CLEAN)
    listed = f'\'classes=["{names[2]}","{names[0]}","{names[1]}"]\''
    assert certified(text, f"'prediction=[c,a,b]' {listed}")["risks"] == certified(CLEAN)["risks"]
    named = text.replace("a,b,c,", f"p_{names[1]},p_{names[0]},p_{names[2]},")
    typed = f"'prediction=p_{names[1]},p_{names[0]},p_{names[2]}'"
    assert "another order" in certified(named, typed, status=2)


def test_a_score_at_the_threshold_means_the_class_1():
    text = "truth,guess\n" + "yes,0.25\n" * 30 + "no,0.25\n" * 2 + "no,0.1\n" * 20
    assert certified(text, "threshold=0.25")["counts"]["error"] == {"wrong": 2, "samples": 52}


def test_a_class_called_na_needs_only_to_be_named():
    text = "truth,guess\n" + "NA,NA\nAS,NA\nAS,AS\n" * 10
    assert "classes=" in certified(text, status=2)
    assert certified(text, "'classes=[AS,NA]'")["counts"]["error"]["wrong"] == 10


def test_a_risk_gets_the_real_scores_or_is_refused():
    write("mine/risk/unsure.yaml", "_target_: unsure.loss")
    write(
        "mine/risk/unsure.py",
        """
        def loss(outputs, labels):
            return (outputs.softmax(1).gather(1, labels[:, None])[:, 0] < 0.8).float()
        """,
    )
    logits = 3 * INPUTS[:, 0].double()
    chances = logits.sigmoid()
    unsure = int((torch.where(LABELS == 1, chances, 1 - chances) < 0.8).sum())
    model = LogisticRegression().fit(np.eye(2, 5), [0, 1])
    model.coef_, model.intercept_ = 3 * np.eye(1, 5), np.zeros(1)
    options = {"risks": "unsure", "config_dir": "mine"}
    for found in (
        api.certify(logits, LABELS, **options),
        api.certify(chances, LABELS, threshold=0.5, **options),
        api.certify(torch.stack([1 - chances, chances], 1), LABELS, **options),
        api.certify(model, INPUTS.numpy(), LABELS, **options),
    ):
        assert found.counts["unsure"]["losses"] == [[0, 300 - unsure], [1, unsure]]
    for predictions, more in ((logits > 0, {}), (chances, {"threshold": 0.3})):
        with pytest.raises(api.InputError, match="real scores"):
            api.certify(predictions, LABELS, **options, **more)


def test_only_what_was_checked_is_called_checked():
    found = api.certify(one_logit(), INPUTS, LABELS)
    statuses = {x["statement"]: x["status"] for x in found.assumptions}
    assert statuses["The samples are independent draws."] == "unchecked"
    assert any("leaves out mirrored" in x for x in statuses if statuses[x] == "checked")


def test_a_certificate_and_a_sweep_never_share_a_folder():
    gbench(f"{SMALL} name=mine")
    assert "name=" in certified(CLEAN, status=2) and not Path("runs/mine/certificate.json").exists()


def test_a_group_counts_once():
    rows = "".join(f"1,{int(x >= 4)},{x}\n1,{int(x >= 4)},{x}.0\n" for x in range(40)) * 12
    found = certified("truth,guess,patient_id\n" + rows, "group=patient_id")
    assert found["samples"] == 40
    assert found["certificate"] == pytest.approx(exact(np.arange(40) < 4))


def test_a_certificate_verifies_alone_and_fails_if_any_number_is_changed():
    scores = pd.DataFrame(0.2 + 0.4 * (GUESS[:, None] == np.unique(TRUTH)), columns=list("abc"))
    more = f"prediction=a,b,c risks=class_error,balanced_error,top_k --config-dir {EXAMPLES}"
    stored = certified(scores.assign(truth=TRUTH).to_csv(index=False), more)
    assert "verified" in gbench("verify mine").out
    shutil.move("runs/mine/certificate.json", "sent.json")
    shutil.rmtree("runs")
    Path("p.csv").unlink()
    assert "never saw" in gbench("verify sent.json").out
    for *keys, last in (
        ["certificate"],
        ["delta"],
        ["samples"],
        ["tried"],
        *(["risks", name] for name in stored["risks"]),
        ["counts", "error", "wrong"],
        ["counts", "class_error_malignant", "samples"],
    ):
        part = changed = json.loads(json.dumps(stored))
        for key in keys:
            part = part[key]
        part[last] = part[last] - 1 if isinstance(part[last], int) else part[last] * 0.99
        Path("sent.json").write_text(json.dumps(changed))
        assert "FAILED" in gbench("verify sent.json", status=1).out


def test_another_certificate_of_one_name_keeps_the_first():
    first = certified(CLEAN)
    assert certified(CLEAN, "delta=0.01") != first
    assert json.loads(Path("runs/mine.1/certificate.json").read_text()) == first


class Tokens(nn.Module):
    """Takes what a tokenizer gives, and answers as a Hugging Face model does."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(torch.eye(2).repeat_interleave(500, dim=0))

    def forward(self, input_ids, attention_mask):
        return SimpleNamespace(logits=self.embedding(input_ids[:, 0]) * attention_mask[:, :1])


def one_logit():
    layer = nn.Linear(5, 1, bias=False)
    layer.weight.data = torch.eye(1, 5)
    return nn.Sequential(nn.Dropout(0.5), layer).train()


def fitted():
    model = LogisticRegression().fit(pd.DataFrame(np.eye(2, 5), columns=list("abcde")), ["n", "y"])
    model.coef_, model.intercept_ = np.eye(1, 5), np.zeros(1)
    frame = pd.DataFrame(INPUTS.numpy(), columns=list("abcde"), index=range(300, 0, -1))
    return model, frame, pd.Series(np.array(["n", "y"])[LABELS])


IDS = (torch.special.ndtr(INPUTS) * 1000).long().clamp(max=999)
TOKENS = {"input_ids": IDS, "attention_mask": torch.ones_like(IDS)}
FORMS = {
    "one logit": lambda: (one_logit(), INPUTS, LABELS),
    "a function": lambda: (lambda x: x[:, 0] > 0, INPUTS.numpy(), LABELS.tolist()),
    "scikit-learn": fitted,
    "a loader": lambda: (
        one_logit(),
        data.DataLoader(data.TensorDataset(INPUTS, LABELS), 7, shuffle=True),
    ),
    "tokens": lambda: (Tokens(), TOKENS, LABELS),
    "a loader of tokens": lambda: (
        Tokens(),
        data.DataLoader(data.StackDataset(**TOKENS, labels=LABELS), 32),
    ),
    "texts": lambda: (
        lambda texts: [int(text[0] != "-") for text in texts],
        [f"{x} words" for x in INPUTS[:, 0].tolist()],
        LABELS,
    ),
    "scores": lambda: (torch.stack([-INPUTS[:, 0], INPUTS[:, 0]], 1), LABELS),
}


@pytest.mark.parametrize("form", FORMS)
def test_one_classifier_in_any_form_has_one_certificate(form):
    found = api.certify(*FORMS[form](), risks="class_error")
    each = [exact(WRONG[LABELS.numpy() == label], 0.025) for label in (0, 1)]
    assert list(found.risks.values()) == pytest.approx([exact(WRONG), *each])


def test_a_module_is_left_in_its_mode_and_a_tie_is_an_error():
    model = one_logit()
    model[1].weight.data.zero_()
    tied = nn.Sequential(model, nn.Linear(1, 2, bias=False))
    assert api.certify(tied, INPUTS, LABELS).certificate == 1 and model.training


def test_what_would_make_the_limit_false_is_refused():
    pairs = data.TensorDataset(INPUTS, LABELS)
    favouring = data.DataLoader(pairs, 8, sampler=data.WeightedRandomSampler([1] * 300, 300))
    copies = INPUTS.repeat(4, 1), LABELS.repeat(4)
    for arguments, message in (
        ((one_logit(), *copies), "do not look independent"),
        ((one_logit(), data.TensorDataset(INPUTS, LABELS, LABELS * 0)), "must be a pair"),
        ((one_logit(), favouring), "may repeat or favour"),
        ((lambda x: x[:, :2] - x[:, :2].mean(0), INPUTS, LABELS), "rest of the batch"),
        ((one_logit(), INPUTS, LABELS[:-1]), "one for each input"),
    ):
        with pytest.raises(api.InputError, match=message):
            api.certify(*arguments)
    found = api.certify(one_logit(), *copies, group=np.tile(np.arange(300), 4))
    assert found.certificate == pytest.approx(exact(WRONG))
    assert found.assumptions[0]["status"] == "asserted"
