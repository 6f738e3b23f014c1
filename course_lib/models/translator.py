"""Lesson 06's translator: a GRU encoder, a GRU decoder, and attention between them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from course_lib.pipeline.batch import Padded

Cache = list[Tensor]  # each is [rows, ...], so that a search can pick and repeat rows


class Memory(NamedTuple):
    """What the encoder leaves for the decoder."""

    vectors: Tensor  # [batch, source time, width]
    mask: Tensor  # [batch, source time]
    summary: Tensor  # [1, batch, width], the decoder's first state


class Decoded(NamedTuple):
    features: Tensor  # [batch, target time, width]
    attention: Tensor  # [batch, target time, source time]
    state: Tensor  # [1, batch, width], to go on from


class GRUTranslator(nn.Module):
    """Batches are batch-first, and each target runs from `<bos>` to `<eos>`."""

    def __init__(self, source_size: int, target_size: int, width: int = 256) -> None:
        super().__init__()
        if width < 2 or width % 2:
            raise ValueError(f"width must be even, half for each reading direction, not {width}.")
        self.width = width
        self.options = {"source_size": source_size, "target_size": target_size, "width": width}
        self.source_embedding = nn.Embedding(source_size, width)
        self.target_embedding = nn.Embedding(target_size, width)
        self.encoder = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
        self.encoder_norm = nn.LayerNorm(width)
        self.decoder = nn.GRU(width, width, batch_first=True)
        self.query = nn.Linear(width, width, bias=False)
        self.combine = nn.Linear(2 * width, width)
        self.output_norm = nn.LayerNorm(width)
        self.output_bias = nn.Parameter(torch.zeros(target_size))
        # Small rows keep the first logits small; `embed` scales them up again for the GRUs.
        for embedding in (self.source_embedding, self.target_embedding):
            nn.init.normal_(embedding.weight, std=0.5 * width**-0.5)

    def embed(self, embedding: nn.Embedding, ids: Tensor) -> Tensor:
        return embedding(ids) * self.width**0.5

    def encode(self, source: Padded) -> Memory:
        require_batch_first(source)
        ids, mask = source.ids, source.mask
        if ids.shape[1] == 0:  # a GRU needs a step to take, even if every sentence is empty
            ids, mask = ids.new_zeros(len(ids), 1), mask.new_zeros(len(ids), 1)
        embedded = self.embed(self.source_embedding, ids)  # [batch, time, width]
        # Packed, the backward GRU starts at each sentence's last word and not in its padding.
        lengths = source.lengths.clamp(min=1)
        packed = pack_padded_sequence(embedded, lengths, batch_first=True, enforce_sorted=False)
        outputs, last = self.encoder(packed)  # last: [2 directions, batch, width / 2]
        outputs, _ = pad_packed_sequence(outputs, batch_first=True, total_length=ids.shape[1])
        # Adding the embedding gives attention a short path to the word itself.
        vectors = self.encoder_norm(outputs + embedded)  # [batch, time, width]
        summary = torch.cat([last[0], last[1]], dim=-1) * mask[:, :1]  # zero for an empty source
        return Memory(vectors, mask, summary.unsqueeze(0))

    def decode(self, inputs: Tensor, memory: Memory, state: Tensor | None = None) -> Decoded:
        """Read target ids [batch, time]: a whole sentence in training, one token in a search."""
        embedded = self.embed(self.target_embedding, inputs)  # [batch, time, width]
        # Attention comes after the GRU and never feeds it, so one call covers every step.
        outputs, new_state = self.decoder(embedded, memory.summary if state is None else state)
        context, attention = attend(self.query(outputs), memory.vectors, memory.mask)
        mixed = self.combine(torch.cat([outputs, context], dim=-1))  # [batch, time, width]
        # Adding the parts back in gives the attended word a short path to the prediction.
        features = self.output_norm(outputs + context + F.gelu(mixed))
        return Decoded(features, attention, new_state)

    def logits(self, features: Tensor) -> Tensor:
        """Score every target word against its own embedding: [..., width] to [..., words]."""
        return F.linear(features, self.target_embedding.weight, self.output_bias)

    def start(self, source: Padded) -> Cache:
        """What a search carries from step to step: the memory, its mask, and the GRU's state."""
        vectors, mask, summary = self.encode(source)
        return [vectors, mask, summary[0]]

    def step(self, tokens: Tensor, cache: Cache) -> tuple[Tensor, Cache]:
        """Logits [rows, words] for what follows `tokens`, of which the cache lacks the last."""
        vectors, mask, state = cache
        features, _, state = self.decode(tokens[:, -1:], Memory(vectors, mask, state[None]))
        return self.logits(features[:, 0]), [vectors, mask, state[0]]

    def forward(self, source: Padded, inputs: Tensor) -> Tensor:
        """Logits for the token after each of `inputs`: [batch, time, words]."""
        return self.logits(self.decode(inputs, self.encode(source)).features)

    def loss(self, source: Padded, target: Padded, smoothing: float = 0.1) -> Tensor:
        """The mean loss of the real target tokens, with teacher forcing."""
        require_batch_first(target)
        inputs, labels, real = target.ids[:, :-1], target.ids[:, 1:], target.mask[:, 1:]
        if labels.numel() == 0:  # nothing to predict: a zero that backward() still accepts
            return self.output_bias.sum() * 0
        features = self.decode(inputs, self.encode(source)).features
        # The output layer is the dearest step, so padding is left out before it and not after.
        logits = self.logits(features[real])  # [real tokens, words]
        return F.cross_entropy(logits, labels[real], label_smoothing=smoothing)


def attend(queries: Tensor, vectors: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
    """For each query, a weighted mean of the real source vectors, and the weights."""
    real = mask.unsqueeze(1)  # [batch, 1, source time]
    scores = queries @ vectors.transpose(1, 2) / queries.shape[-1] ** 0.5  # [batch, target, source]
    # The lowest finite score, not -inf: a softmax over nothing but -inf is NaN.
    weights = scores.masked_fill(~real, torch.finfo(scores.dtype).min).softmax(dim=-1) * real
    return weights @ vectors, weights


def require_batch_first(padded: Padded) -> None:
    if padded.time_first:
        raise ValueError("The translator takes batch-first batches. Leave time_first off.")
    if padded.left:
        raise ValueError("The translator takes its padding on the right. Leave `left` off.")
