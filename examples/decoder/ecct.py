"""The error-correction code transformer of Choukroun and Wolf (arXiv 2203.14966).

It has a token for each bit's reliability and for each check's parity. Neither depends on the
codeword that was sent, so it cannot learn codewords by heart. It predicts which signs are wrong.

Two things differ from the paper, and let it learn in minutes on a CPU. Each bit's answer is read
from its own token, and not from all of them. That answer corrects the channel's own LLR.
"""

import torch
from torch import nn


class Ecct(nn.Module):
    def __init__(self, H, layers: int, width: int, heads: int):
        super().__init__()
        if width % heads:
            raise ValueError(f"width={width} must be a multiple of heads={heads}")
        h = torch.tensor(H.toarray(), dtype=torch.float32)
        checks, n = h.shape
        # A bit attends to its checks and to the bits that share one, and a check to its bits.
        linked = torch.eye(n + checks)
        linked[:n, :n] += h.T @ h
        linked[n:, :n], linked[:n, n:] = h, h.T
        self.register_buffer("h", h, persistent=False)
        self.register_buffer("mask", torch.where(linked > 0, 0.0, -torch.inf), persistent=False)
        self.embedding = nn.Parameter(torch.randn(n + checks, width))
        self.position = nn.Parameter(0.1 * torch.randn(n + checks, width))
        self.blocks = nn.ModuleList(Block(width, heads) for _ in range(layers))
        self.to_number = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 1), nn.Flatten())

    def forward(self, llr):
        ones = (llr < 0).to(llr.dtype)
        parities = 1 - 2 * (ones @ self.h.T % 2)
        inputs = torch.cat([llr.abs() / 4, parities], dim=1)
        tokens = inputs[:, :, None] * self.embedding + self.position
        for block in self.blocks:
            tokens = block(tokens, self.mask)
        is_right = llr.abs() + 4 * self.to_number(tokens[:, : llr.shape[1]])  # as log-odds
        return (1 - 2 * ones) * is_right


class Block(nn.Module):
    def __init__(self, width: int, heads: int):
        super().__init__()
        self.heads = heads
        self.project = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.merge = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width)
        )

    def forward(self, tokens, mask):
        parts = self.project(tokens).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        queries, keys, values = parts
        attended = (queries @ keys.mT / keys.shape[-1] ** 0.5 + mask).softmax(dim=-1) @ values
        tokens = tokens + self.merge(attended.transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens)
