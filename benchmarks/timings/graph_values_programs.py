"""Compiles one of the programs that `graph_values.py` measures. Its name is the argument."""

import sys

import torch
import torch.nn.functional as F


class LlamaLayer(torch.nn.Module):
    def __init__(self, width: int, hidden: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query, self.key, self.value, self.out = (torch.nn.Linear(width, width, bias=False) for _ in range(4))
        self.gate, self.up = (torch.nn.Linear(width, hidden, bias=False) for _ in range(2))
        self.down = torch.nn.Linear(hidden, width, bias=False)
        self.first_norm, self.second_norm = (torch.nn.RMSNorm(width, eps=1e-5) for _ in range(2))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        normed = self.first_norm(x)
        query, key, value = (
            layer(normed).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attended = F.scaled_dot_product_attention(rotated(query), rotated(key), value, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        normed = self.second_norm(x)
        return x + self.down(F.silu(self.gate(normed)) * self.up(normed))


def rotated(x: torch.Tensor) -> torch.Tensor:
    tokens, half = x.shape[-2], x.shape[-1] // 2
    frequencies = 10_000 ** (-torch.arange(half, device=x.device) / half)
    angles = (torch.arange(tokens, device=x.device)[:, None] * frequencies).repeat(1, 2)
    return x * angles.cos().to(x.dtype) + torch.cat([-x[..., half:], x[..., :half]], -1) * angles.sin().to(x.dtype)


def llama(width: int, hidden: int, tokens: int, layers: int = 1, trains: bool = False) -> None:
    with torch.device("cuda"), torch.set_grad_enabled(trains):
        model = torch.nn.Sequential(*(LlamaLayer(width, hidden, width // 128) for _ in range(layers))).bfloat16()
        x = torch.randn(1, tokens, width, dtype=torch.bfloat16)
        result = torch.compile(model)(x)
        if trains:
            result.sum().backward()


def small(count: int) -> None:
    torch._dynamo.config.recompile_limit = count
    function = torch.compile(lambda x: (x.roll(3, 1).softmax(1) * x.flip(0)).cumsum(0), dynamic=False)
    for number in range(count):
        function(torch.randn(33 + number, 130, device="cuda"))


PROGRAMS = {
    "one small program": lambda: small(1),
    "21 small programs": lambda: small(21),
    "2 Llama layers of width 256 at 64 tokens, in training": lambda: llama(256, 688, 64, layers=2, trains=True),
    "a Llama layer of width 4,096 at 512 tokens": lambda: llama(4096, 11008, 512),
    "the same at 32,768 tokens": lambda: llama(4096, 11008, 32768),
}

if __name__ == "__main__":
    PROGRAMS[sys.argv[1]]()
