import torch
from torch import nn

batch, length, words, width = 8, 128, 1000, 256


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.block = nn.TransformerEncoderLayer(width, 2, 2 * width, batch_first=True)

    def forward(self, tokens):
        return self.block(self.embedding(tokens))


def get_inputs():
    return [torch.randint(words, (batch, length))]
