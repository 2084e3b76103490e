"""Trains a decoder for some steps, to time the mock GPU at the sizes of real models.

    time tritonlint run --no-gpu -- python benchmarks/mock/training.py llama-7b 10

A model has fewer layers than its namesake, so that compiling takes a smaller share of the time.
"""

import sys

import torch
from torch import nn
from torch.nn import functional

# Vocabulary, width, heads, batch and length.
SIZES = {
    "llama-7b": (32000, 4096, 32, 4, 2048),
    "gpt-2": (50304, 768, 12, 12, 1024),
    "small": (1024, 256, 4, 8, 256),  # each of its tensors is within the budget, so the work is what runs out
}
LAYERS = 4


class Layer(nn.Module):
    def __init__(self, width, heads):
        super().__init__()
        self.heads, self.norms = heads, nn.ModuleList([nn.RMSNorm(width), nn.RMSNorm(width)])
        self.into, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x):
        query, key, value = self.into(self.norms[0](x)).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        x = x + self.out(attended.transpose(1, 2).flatten(2))
        return x + self.down(functional.silu(self.up(self.norms[1](x))))


vocabulary, width, heads, batch, length = SIZES[sys.argv[1]]
with torch.device("cuda"):
    layers = [Layer(width, heads) for _ in range(LAYERS)]
    model = nn.Sequential(nn.Embedding(vocabulary, width), *layers, nn.Linear(width, vocabulary))
compiled, optimizer = torch.compile(model), torch.optim.AdamW(model.parameters())
for step in range(int(sys.argv[2])):
    tokens = torch.randint(vocabulary, (batch, length), device="cuda")
    with torch.autocast("cuda", torch.bfloat16):
        loss = functional.cross_entropy(compiled(tokens).flatten(0, 1), tokens.flatten())
    loss.backward()
    nn.utils.clip_grad_norm_(model.parameters(), 1.0)
    optimizer.step()
    optimizer.zero_grad()
    print(f"step {step}: loss {loss.item():.3f}")
