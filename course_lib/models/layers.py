"""The small parts that a Transformer is made of. Tensors are [batch, time, width] unless noted."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

KeysValues = tuple[Tensor, Tensor]  # each [batch, heads, time, width / heads]


def positions(start: int, end: int, width: int, device: torch.device | None = None) -> Tensor:
    """A vector for each place from `start` to `end`: waves, from fast to slow. [time, width]"""
    speeds = 1000 ** -torch.linspace(0, 1, width // 2, device=device)
    angles = torch.arange(start, end, device=device)[:, None] * speeds
    return 0.5 * torch.cat([angles.sin(), angles.cos()], dim=1)


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear`. In 16 bits a CPU compiles and keeps code for each shape that it meets, which
    with batches of every size comes to gigabytes. So there we round the rows up to a few sizes.
    """
    if not (x.is_cpu and torch.is_autocast_enabled("cpu")):
        return F.linear(x, weight, bias)
    rows = x.reshape(-1, x.shape[-1]).to(torch.get_autocast_dtype("cpu"))
    result = F.linear(F.pad(rows, (0, 0, 0, -len(rows) % 64)), weight, bias)
    return result[: len(rows)].view(*x.shape[:-1], len(weight))


class Linear(nn.Linear):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, bias=False)

    def forward(self, input: Tensor) -> Tensor:
        return linear(input, self.weight)


class Neighbours(nn.Module):
    """Adds a learned share of the tokens at these offsets, so that word order shows at once."""

    def __init__(self, width: int, offsets: tuple[int, ...]) -> None:
        super().__init__()
        self.offsets = offsets
        self.shares = nn.ParameterList(0.3 * torch.randn(width) for _ in offsets)

    def forward(self, x: Tensor) -> Tensor:
        reach, time = max(map(abs, self.offsets)), x.shape[1]
        padded = F.pad(x, (0, 0, reach, reach))  # beyond either end there are zeros
        for share, offset in zip(self.shares, self.offsets):
            x = torch.addcmul(x, share, padded[:, reach + offset : reach + offset + time])
        return x


class Attention(nn.Module):
    """Attention with several heads. Keys and values are made apart, so a search can keep them."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.output = (Linear(width, width) for _ in range(4))
        nn.init.zeros_(self.output.weight)  # a new layer adds nothing, and so disturbs nothing

    def split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)  # [batch, heads, time, share]

    def keys_values(self, x: Tensor) -> KeysValues:
        return self.split(self.key(x)), self.split(self.value(x))

    def forward(self, x: Tensor, keys: Tensor, values: Tensor, allowed: Tensor) -> Tensor:
        """`allowed` broadcasts to [batch, heads, queries, keys]. True lets a query see a key."""
        parts = self.split(self.query(x)), keys, values
        if x.is_cpu and keys.element_size() == 2:
            # On short sentences, the CPU's 16-bit attention is five times slower going backward.
            with torch.autocast("cpu", enabled=False):
                queries, keys, values = (part.float() for part in parts)
                context = F.scaled_dot_product_attention(queries, keys, values, allowed)
        else:
            context = F.scaled_dot_product_attention(*parts, allowed)
        return self.output(context.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    """Works on each position alone: twice as wide, a ReLU, and back."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.widen = Linear(width, 2 * width)
        self.narrow = Linear(2 * width, width)
        nn.init.zeros_(self.narrow.weight)

    def forward(self, x: Tensor) -> Tensor:
        return self.narrow(F.relu(self.widen(x)))


class Dropout(nn.Dropout):
    """PyTorch's, but a CPU cuts each random 64-bit number into four, which is far quicker."""

    def forward(self, input: Tensor) -> Tensor:
        if not (self.training and 0 < self.p < 1 and input.is_cpu and input.shape[-1] % 4 == 0):
            return super().forward(input)
        bits = torch.empty(input.numel() // 4, dtype=torch.int64).random_(-(2**63), None)
        kept = bits.view(torch.int16).view(input.shape) >= int(self.p * 2**16) - 2**15
        return input * kept.to(input.dtype).div_(1 - self.p)


class EncoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: nn.Module) -> None:
        super().__init__()
        self.attention, self.feed_forward = Attention(width, heads), FeedForward(width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(2))
        self.dropout = dropout

    def forward(self, x: Tensor, real: Tensor) -> Tensor:
        normed = self.norms[0](x)
        x = x + self.dropout(self.attention(normed, *self.attention.keys_values(normed), real))
        return x + self.dropout(self.feed_forward(self.norms[1](x)))


class DecoderLayer(nn.Module):
    def __init__(self, width: int, heads: int, dropout: nn.Module) -> None:
        super().__init__()
        self.attention, self.cross = Attention(width, heads), Attention(width, heads)
        self.feed_forward = FeedForward(width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = dropout
        # From the first step, what cross-attention finds reaches the prediction unchanged.
        nn.init.eye_(self.cross.value.weight)
        nn.init.eye_(self.cross.output.weight)

    def forward(
        self, x: Tensor, source: KeysValues, real: Tensor, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        """Also returns the target's keys and values so far, which are a later call's `past`."""
        normed = self.norms[0](x)
        keys, values = self.attention.keys_values(normed)
        if past is not None:
            keys, values = torch.cat([past[0], keys], dim=2), torch.cat([past[1], values], dim=2)
        places = torch.arange(keys.shape[2], device=x.device)
        causal = places[-x.shape[1] :, None] >= places  # [queries, keys]
        x = x + self.dropout(self.attention(normed, keys, values, causal))
        x = x + self.dropout(self.cross(self.norms[1](x), *source, real))
        return x + self.dropout(self.feed_forward(self.norms[2](x))), (keys, values)
