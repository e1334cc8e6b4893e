"""The network peer, in the manner of Spotiflow and DeepForest. It needs the `network` extra.

A U-Net on the first three stages of an ImageNet ResNet-18 regresses a heat map of centres at half
resolution. Images are resized so that objects are 24 pixels long.
"""

import cv2
import numpy as np
import timm
import torch
from torch import nn
from torch.nn import functional

from boostviz import Detections

LENGTH, CROP, BATCH, WIDTH = 24, 128, 8, 32
SPOT = 2.0  # the deviation of a centre's Gaussian, in pixels of the heat map
SMOOTHINGS = (0.01, 0.75, 1.5, 2.25)


class UNet(nn.Module):
    def __init__(self, bands):
        super().__init__()
        self.encoder = timm.create_model(
            "resnet18.a1_in1k",
            pretrained=True,
            features_only=True,
            out_indices=(0, 1, 2, 3),
            in_chans=bands,
        )
        depths = self.encoder.feature_info.channels()
        self.lateral = nn.ModuleList(nn.Conv2d(depth, WIDTH, 1) for depth in depths)
        self.merge = nn.ModuleList(
            nn.Sequential(nn.Conv2d(WIDTH, WIDTH, 3, padding=1), nn.BatchNorm2d(WIDTH), nn.ReLU())
            for _ in depths[1:]
        )
        self.head = nn.Conv2d(WIDTH, 1, 1)
        nn.init.constant_(self.head.bias, -3)

    def forward(self, pixels):
        levels = self.encoder((pixels - 0.45) / 0.25)
        *finer, merged = (side(level) for side, level in zip(self.lateral, levels, strict=True))
        for merge, level in zip(self.merge, reversed(finer), strict=True):
            merged = merge(level + functional.interpolate(merged, level.shape[2:], mode="bilinear"))
        return self.head(merged)[:, 0]


def random_crop(pixels, points, size, rng):
    """A turned, mirrored, scaled and relit crop, and its heat map. Half are near an object."""
    middle = rng.random(2) * pixels.shape[1::-1]
    if len(points) and rng.random() < 0.5:
        middle = rng.choice(points)[::-1] + rng.uniform(-2, 2, 2) * size
    zoom = LENGTH / size * np.exp(rng.uniform(-0.2, 0.2))
    warp = cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom)
    warp[0] *= rng.choice([-1, 1])
    warp[:, 2] = CROP / 2 - warp[:, :2] @ middle
    crop = cv2.warpAffine(pixels, warp, (CROP, CROP), borderValue=(0.45,) * 4)
    gains = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.04, pixels.shape[2]))
    crop = (crop.reshape(CROP, CROP, -1) - 0.45) * gains + 0.45 + rng.normal(0, 0.05)
    centres = (points[:, ::-1] @ warp[:, :2].T + warp[:, 2]) / 2
    centres = centres[(np.abs(centres - CROP / 4) < CROP / 4 + 3 * SPOT).all(axis=1)]
    bells = np.exp(-0.5 * ((np.arange(CROP // 2) - centres[..., None]) / SPOT) ** 2)
    heat = (bells[:, 1, :, None] * bells[:, 0, None]).max(axis=0, initial=0)
    return crop.transpose(2, 0, 1), heat


def fit(examples, size, steps, seed=0):
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    images = [(entry.image.read(), entry.annotation.points) for entry in examples]
    network = UNet(examples[0].image.channels).to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=steps)
    for _ in range(steps):
        crops = [random_crop(*images[k], size, rng) for k in rng.integers(len(images), size=BATCH)]
        pixels, heat = (torch.tensor(np.array(p, np.float32)) for p in zip(*crops, strict=True))
        optimiser.zero_grad()
        functional.binary_cross_entropy_with_logits(network(pixels), heat).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def heat_map(network, image, size):
    zoom = LENGTH / size
    pixels = cv2.resize(image.read(), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_LINEAR)
    with torch.no_grad():
        batch = torch.tensor(np.atleast_3d(pixels)).permute(2, 0, 1)[None]
        return network(batch)[0].sigmoid().numpy()


def maxima(heat, size, smoothing):
    smooth = cv2.GaussianBlur(heat, (0, 0), smoothing, borderType=cv2.BORDER_CONSTANT)
    is_peak = (smooth == cv2.dilate(smooth, np.ones((3, 3), np.uint8))) & (smooth > 0.01)
    order = np.argsort(-smooth[is_peak])
    points = (2 * np.argwhere(is_peak) + 0.5) * size / LENGTH - 0.5
    return Detections(points[order], smooth[is_peak][order])
