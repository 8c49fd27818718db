"""`enable`, on Hugging Face's classes under Trainer, Accelerate and a plain loop."""

import copy
import inspect
import pickle

import peft
import pytest
import torch
import transformers
from accelerate import Accelerator
from accelerate.state import AcceleratorState
from steps import Net, agree, batch, peak_of, traced_frames

from haversack.torch import PeakError, disable, enable, report_of

pytestmark = [
    pytest.mark.filterwarnings("error::haversack.torch.PeakWarning"),
    pytest.mark.usefixtures("quick_compiles"),
]
VOCABULARY = 96


@pytest.fixture(autouse=True)
def fresh_accelerate():
    AcceleratorState._reset_state(reset_partial_state=True)


def llama(vocabulary=VOCABULARY):
    sizes = {"hidden_size": 32, "intermediate_size": 96, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = transformers.LlamaConfig(vocab_size=vocabulary, **sizes, **heads)
    return transformers.LlamaForCausalLM(config)


def with_lora(model):
    config = peft.LoraConfig(task_type="CAUSAL_LM", r=2, init_lora_weights=False)
    return peft.get_peft_model(model, config)


def padded(rows):
    tokens = torch.nn.utils.rnn.pad_sequence([it["input_ids"] for it in rows], batch_first=True)
    mask = (tokens > 0).long()
    return {"input_ids": tokens, "attention_mask": mask, "labels": tokens.where(tokens > 0, -100)}


def train(model, folder):
    """Batches of falling lengths, and a last one of a single row. Returns the trainer."""
    draw = torch.Generator().manual_seed(0)
    lengths = range(64, 64 - 3 * 17, -3)
    rows = [{"input_ids": torch.randint(1, VOCABULARY, (it,), generator=draw)} for it in lengths]
    settings = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        num_train_epochs=1,
        learning_rate=0.1,
        optim="sgd",
        save_steps=2,
        use_cpu=True,
        disable_tqdm=True,
        train_sampling_strategy="sequential",
    )
    # Trainer drops this column only if it can read the model's signature.
    rows = [row | {"source": "web"} for row in rows]
    trainer = transformers.Trainer(
        model, settings, lambda some: "source" not in some[0] and padded(some), rows, rows[:4]
    )
    trainer.train()
    return trainer


@pytest.mark.parametrize("adapt", [lambda it: it, with_lora], ids=["whole", "lora"])
def test_trainer_trains_saves_and_evaluates_as_it_would_without(adapt, tmp_path):
    plain = adapt(llama())
    model, start = copy.deepcopy(plain), copy.deepcopy(plain.state_dict())
    expected = train(plain, tmp_path / "plain").evaluate()["eval_loss"]
    assert enable(model, peak="900KiB", drop="logits") is model and report_of(model) is None
    frames, trainer = traced_frames(), train(model, tmp_path / "fitted")
    assert 0 < traced_frames() - frames <= 4 and report_of(model).limit == 900 << 10
    assert report_of(model).graphs == 0, "the last batch, of one row, needs no compile"

    torch.testing.assert_close(model.state_dict(), plain.state_dict())
    assert any(not torch.equal(start[name], it) for name, it in model.state_dict().items())
    assert list((tmp_path / "fitted" / "checkpoint-2").glob("*.safetensors"))
    frames, prompt = traced_frames(), {"input_ids": torch.tensor([[5, 6]]), "max_new_tokens": 3}
    assert trainer.evaluate()["eval_loss"] == pytest.approx(expected)
    assert torch.equal(model.generate(**prompt), plain.generate(**prompt))
    assert traced_frames() == frames


def test_fifty_batches_of_twenty_lengths_need_the_compiles_of_the_first():
    # The adapter comes second, and calls `forward` itself.
    model, tokens = with_lora(enable(llama(), peak=0.8)), torch.randint(VOCABULARY, (6, 64))
    model(input_ids=tokens, labels=tokens).loss.backward()
    frames, limit = traced_frames(), report_of(model).limit
    for turn in range(50):
        some = tokens[: 6 - turn % 5, : 64 - 3 * (turn % 20)]
        model(input_ids=some, labels=some.clone()).loss.backward()
    assert traced_frames() == frames and report_of(model).graphs == 1
    held = []

    def holding(tokens):
        held[:] = [model(input_ids=tokens, labels=tokens)]
        return held[0].loss

    assert peak_of(holding, model, tokens, before=held.clear) <= limit


def test_accelerate_with_mixed_precision_and_a_real_vocabulary():
    model, tokens = llama(8192), torch.randint(8192, (4, 64))
    plain, accelerator = copy.deepcopy(model), Accelerator(cpu=True, mixed_precision="bf16")
    model, plain = accelerator.prepare(enable(model, peak="12MiB"), plain)
    with pytest.raises(PeakError, match=r"'logits' holds 8.00 MiB.*drop=\['logits'\]"):
        model(input_ids=tokens, labels=tokens)
    enable(model, drop="logits")
    for each in (model, plain):
        accelerator.backward(each(input_ids=tokens, labels=tokens).loss)
    ours, theirs = (it.lm_head.weight.grad for it in (model, plain))
    assert (ours - theirs).norm() < 0.02 * theirs.norm() and report_of(model).graphs == 1


def test_the_module_stays_itself_and_copies_are_plain():
    model, x = Net(layers=2, norms=True), batch(256)
    signature, keys = inspect.signature(model.forward), list(model.state_dict())
    plain = copy.deepcopy(model)
    enable(model)
    assert inspect.signature(model.forward) == signature and list(model.state_dict()) == keys
    torch.testing.assert_close(model(x), plain(x))
    torch.testing.assert_close(model.state_dict(), plain.state_dict())
    assert report_of(model).limit > 64 << 20
    frames = traced_frames()
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        twin(x).backward()
        assert report_of(twin) is None and twin.layers[0].up.weight.grad is not None
    assert model.layers[0].up.weight.grad is None
    disable(model)
    assert agree(model, model.forward, model, batch(512)) and traced_frames() == frames


def test_hooks_run_as_they_would_without_and_a_wrapper_can_be_disabled():
    model, x, seen = Net(layers=1), batch(64), []
    plain = copy.deepcopy(model)
    weight = next(enable(model, peak="1GiB").parameters())
    weight.register_hook(lambda gradient: seen.append(gradient.clone()))
    model(x).backward()
    assert len(seen) == 1 and torch.equal(seen[0], weight.grad)

    for it in (model, plain):
        it.layers[0].register_forward_hook(lambda module, inputs, output: 2 * output)
    torch.testing.assert_close(model(x), plain(x))

    disable(torch.nn.Sequential(model))
    assert report_of(model) is None
