"""DEBLEU in a plain PyTorch loop: cross-entropy first, then one changed line."""

import torch
import torch.nn.functional as F

from bleuprint import debleu_loss

torch.manual_seed(0)
VOCABULARY, LENGTH = 30, 8
model = torch.nn.Sequential(torch.nn.Embedding(VOCABULARY, 32), torch.nn.Linear(32, VOCABULARY))
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)

for step in range(120):
    inputs = torch.randint(VOCABULARY, (16, LENGTH))
    labels = (inputs + 1) % VOCABULARY  # [B, T]; -100 would mark padding
    logits = model(inputs)  # [B, T, V], aligned with the labels
    loss = F.cross_entropy(logits.mT, labels) if step < 20 else debleu_loss(logits, labels)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    if step in (20, 119):
        print(f"step {step}: expected BLEU {100 * torch.exp(-loss).item():.1f}")
