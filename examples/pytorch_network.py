"""Diagnose a PyTorch network on 300 small images with some wrong labels, and test its declared regularization."""

import numpy as np
import torch
from sklearn.datasets import load_digits
from torch import nn

import baho


def train(X, y, hidden=64, weight_decay=0.0, dropout=0.0):
    """baho seeds PyTorch before each call, so the same seed gives the same report."""
    net = nn.Sequential(nn.Flatten(), nn.Linear(64, hidden), nn.ReLU(), nn.Dropout(dropout), nn.Linear(hidden, 10))
    optimizer = torch.optim.Adam(net.parameters(), lr=0.02, weight_decay=weight_decay)
    images, labels = torch.tensor(X, dtype=torch.float32), torch.tensor(y)
    for _ in range(100):
        optimizer.zero_grad()
        nn.functional.cross_entropy(net(images), labels).backward()
        optimizer.step()
    return net.eval()


def predict(net, X):
    return net(torch.tensor(X, dtype=torch.float32)).softmax(dim=1)


learner = baho.Learner(train, predict, regularization={"weight_decay": [0, 0.003, 0.02], "dropout": [0, 0.5]})

if __name__ == "__main__":
    digits, random = load_digits(), np.random.default_rng(0)
    images, labels = digits.images[:300] / 16, digits.target[:300]
    labels = np.where(random.random(300) < 0.25, random.integers(0, 10, 300), labels)
    report = baho.diagnose(learner, images, labels, cv=4)
    print(report)
    print(next(advice.code for advice in report.advice if advice.remedy == "more_regularization"))
