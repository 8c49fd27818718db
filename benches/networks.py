"""Five networks in plain PyTorch and two of Hugging Face's, each with a loss and a batch."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

Module: Any = nn.Module
LAYERS, WIDTH, HEADS, VOCABULARY = 8, 128, 4, 512


class Network(Module):  # type: ignore[misc]
    """A stem, layers that can each be checkpointed, and a head."""

    def __init__(self, stem: Any, layers: list[Any], head: Any) -> None:
        super().__init__()
        self.stem, self.layers, self.head = stem, nn.ModuleList(layers), head
        self.checkpoints = False

    def use_checkpoints(self, checkpoints: bool) -> None:
        self.checkpoints = checkpoints

    def through(self, layer: Any, *inputs: Tensor) -> Tensor:
        if self.checkpoints:
            return checkpoint(layer, *inputs, use_reentrant=False)
        return layer(*inputs)

    def forward(self, x: Tensor, labels: Tensor) -> Tensor:
        x = self.stem(x)
        for layer in self.layers:
            x = self.through(layer, x)
        return functional.cross_entropy(self.head(x).flatten(0, -2), labels.flatten())


def rotate(x: Tensor) -> Tensor:
    half = x.shape[-1] // 2
    places, pairs = (torch.arange(count, device=x.device) for count in (x.shape[-2], half))
    angles = places[:, None] * 1e4 ** (-pairs / half)
    angles = torch.cat([angles, angles], -1)
    return x * angles.cos() + torch.cat([-x[..., half:], x[..., :half]], -1) * angles.sin()


def heads(x: Tensor) -> Tensor:
    return x.unflatten(-1, (HEADS, -1)).transpose(1, 2)


class LlamaLayer(Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.norms = nn.ModuleList(nn.RMSNorm(WIDTH) for _ in range(2))
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in range(4))
        self.gate, self.up = (nn.Linear(WIDTH, 344, bias=False) for _ in range(2))
        self.down = nn.Linear(344, WIDTH, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        h = self.norms[0](x)
        q, k, v = rotate(heads(self.q(h))), rotate(heads(self.k(h))), heads(self.v(h))
        mixed = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        h = self.norms[1](x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h))


class TransformerLayer(Module):  # type: ignore[misc]
    def __init__(self, dropout: float, is_causal: bool) -> None:
        super().__init__()
        self.options: dict[str, Any] = {"dropout_p": dropout, "is_causal": is_causal}
        self.qkv = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH))
        self.out = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.Dropout(dropout))
        up, down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.LayerNorm(WIDTH), up, nn.GELU(), down, nn.Dropout(dropout))

    def forward(self, x: Tensor) -> Tensor:
        q, k, v = map(heads, self.qkv(x).chunk(3, -1))
        mixed = functional.scaled_dot_product_attention(q, k, v, **self.options)
        x = x + self.out(mixed.transpose(1, 2).flatten(2))
        return x + self.mlp(x)


class Lambda(Module):  # type: ignore[misc]
    def __init__(self, function: Callable[[Tensor], Tensor]) -> None:
        super().__init__()
        self.function = function

    def forward(self, x: Tensor) -> Tensor:
        return self.function(x)


class Positions(Module):  # type: ignore[misc]
    def __init__(self, count: int) -> None:
        super().__init__()
        self.table = nn.Parameter(torch.randn(count, WIDTH) / 50)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.table


def convolution(inputs: int, outputs: int, stride: int = 1) -> Any:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False), nn.BatchNorm2d(outputs)
    )


class ResidualLayer(Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.body = nn.Sequential(
            convolution(inputs, outputs, stride), nn.ReLU(), convolution(outputs, outputs)
        )
        self.skip = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.body(x) + self.skip(x))


class UNetLayer(Module):  # type: ignore[misc]
    def __init__(self, inputs: int, outputs: int, pools: bool = False) -> None:
        super().__init__()
        self.body = nn.Sequential(nn.MaxPool2d(2) if pools else nn.Identity())
        for width in (inputs, outputs):
            self.body.extend(
                [nn.Conv2d(width, outputs, 3, padding=1), nn.GroupNorm(4, outputs), nn.SiLU()]
            )

    def forward(self, x: Tensor, *skips: Tensor) -> Tensor:
        if skips:
            x = torch.cat([functional.interpolate(x, scale_factor=2.0), *skips], 1)
        return self.body(x)


class UNet(Network):
    def forward(self, x: Tensor, target: Tensor) -> Tensor:
        x, skips = self.stem(x), []
        for layer in self.layers[:5]:
            skips.append(x := self.through(layer, x))
        for layer, skip in zip(self.layers[5:], skips[-2::-1], strict=True):
            x = self.through(layer, x, skip)
        return functional.mse_loss(self.head(x), target)


class Pretrainable(Module):  # type: ignore[misc]
    """One of Hugging Face's classes, with random weights."""

    def __init__(self, kind: str, **options: Any) -> None:
        import transformers

        super().__init__()
        model = getattr(transformers, kind)
        sizes = {"hidden_size": WIDTH, "num_hidden_layers": 4, "num_attention_heads": HEADS}
        self.model = model(model.config_class(vocab_size=2048, use_cache=False, **sizes, **options))

    def use_checkpoints(self, checkpoints: bool) -> None:
        if checkpoints:
            self.model.gradient_checkpointing_enable({"use_reentrant": False})

    def forward(self, tokens: Tensor, labels: Tensor) -> Tensor:
        return self.model(input_ids=tokens, labels=labels).loss


Example = tuple[Any, tuple[Tensor, Tensor]]


def tokens() -> tuple[Tensor, Tensor]:
    return torch.randint(VOCABULARY, (16, 128)), torch.randint(VOCABULARY, (16, 128))


def llama() -> Example:
    head = nn.Sequential(nn.RMSNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False))
    layers = [LlamaLayer() for _ in range(LAYERS)]
    return Network(nn.Embedding(VOCABULARY, WIDTH), layers, head), tokens()


def gpt2() -> Example:
    stem = nn.Sequential(nn.Embedding(VOCABULARY, WIDTH), Positions(128), nn.Dropout(0.1))
    head = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False))
    head[1].weight = stem[0].weight
    return Network(stem, [TransformerLayer(0.1, True) for _ in range(LAYERS)], head), tokens()


def vit() -> Example:
    patches = nn.Conv2d(3, WIDTH, 4, 4), Lambda(lambda x: x.flatten(2).transpose(1, 2).contiguous())
    head = nn.Sequential(nn.LayerNorm(WIDTH), Lambda(lambda x: x.mean(1)), nn.Linear(WIDTH, 10))
    layers = [TransformerLayer(0.0, False) for _ in range(LAYERS)]
    batch = torch.randn(32, 3, 32, 32), torch.randint(10, (32,))
    return Network(nn.Sequential(*patches, Positions(64)), layers, head), batch


def resnet() -> Example:
    widths = [16] * 4 + [32] * 3 + [64] * 3
    layers = [ResidualLayer(*widths[at : at + 2]) for at in range(9)]
    head = nn.Sequential(Lambda(lambda x: x.mean((2, 3))), nn.Linear(64, 10))
    batch = torch.randn(32, 3, 32, 32), torch.randint(10, (32,))
    return Network(nn.Sequential(convolution(3, 16), nn.ReLU()), layers, head), batch


def unet() -> Example:
    down = [
        UNetLayer(16, 16),
        *(UNetLayer(*it, pools=True) for it in [(16, 32), (32, 32), (32, 64), (64, 64)]),
    ]
    up = [UNetLayer(*it) for it in [(128, 32), (64, 32), (64, 16), (32, 16)]]
    batch = torch.randn(8, 3, 64, 64), torch.randn(8, 3, 64, 64)
    return UNet(nn.Conv2d(3, 16, 3, padding=1), down + up, nn.Conv2d(16, 3, 1)), batch


def hf_llama() -> Example:
    model = Pretrainable("LlamaForCausalLM", intermediate_size=344, num_key_value_heads=2)
    return model, (torch.randint(2048, (8, 256)), torch.randint(2048, (8, 256)))


def hf_bert() -> Example:
    model = Pretrainable("BertForSequenceClassification", intermediate_size=4 * WIDTH)
    return model, (torch.randint(2048, (16, 128)), torch.randint(2, (16,)))


NETWORKS = {it.__name__: it for it in (llama, gpt2, vit, resnet, unet, hf_llama, hf_bert)}
