"""SigLIP's vision tower with its matrix products in INT8.

Each token has its own scale. One scale per tensor, as the usual dynamic quantisation has, is
set by a few outlying tokens and leaves the rest with too few levels.
"""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional


class _Linear:
    def __init__(self, *layers: Any) -> None:
        weight = torch.cat([layer.weight.detach() for layer in layers]).float()
        self.scale = weight.abs().amax(dim=1).clamp_min(1e-12) / 127
        self.weight = (weight / self.scale[:, None]).round().to(torch.int8).T.contiguous()
        self.bias = torch.cat([layer.bias.detach() for layer in layers]).float()

    def __call__(self, tokens: Tensor) -> Tensor:
        """Overwrites `tokens`: fresh buffers would cost as much as the arithmetic."""
        peak = torch.maximum(tokens.amax(dim=1, keepdim=True), -tokens.amin(dim=1, keepdim=True))
        scale = peak.clamp_min(1e-12) / 127
        levels = tokens.mul_(1 / scale).round_().to(torch.int8)
        product = torch._int_mm(levels, self.weight).float().mul_(scale)
        return torch.addcmul(self.bias, product, self.scale, out=product)


class _Layer:
    def __init__(self, layer: Any) -> None:
        attention, self.layer = layer.self_attn, layer
        self.project = _Linear(attention.q_proj, attention.k_proj, attention.v_proj)
        self.mix = _Linear(attention.out_proj)
        self.widen, self.narrow = _Linear(layer.mlp.fc1), _Linear(layer.mlp.fc2)

    def __call__(self, tokens: Tensor) -> Tensor:
        projected = self.project(_normalised(tokens, self.layer.layer_norm1))
        by_head = projected.view(1, len(tokens), 3, self.layer.self_attn.num_heads, -1)
        queries, keys, values = by_head.to(self.layer.mlp.fc1.weight.dtype).permute(2, 0, 3, 1, 4)
        attended = functional.scaled_dot_product_attention(queries, keys, values)[0]
        tokens += self.mix(attended.transpose(0, 1).flatten(1).float())
        wide = self.widen(_normalised(tokens, self.layer.layer_norm2))
        # The exact GELU is within 0.001 of SigLIP's tanh form, and has the faster kernel.
        tokens += self.narrow(functional.gelu(wide))
        return tokens


def _normalised(tokens: Tensor, norm: Any) -> Tensor:
    weight, bias = norm.weight.float(), norm.bias.float()
    return functional.layer_norm(tokens, norm.normalized_shape, weight, bias, norm.eps)


class Int8Tower:
    def __init__(self, tower: Any) -> None:
        self.tower, self.side_px = tower, tower.config.image_size
        self.layers = [_Layer(layer) for layer in tower.encoder.layers]

    def embed(self, square: NDArray[np.uint8]) -> NDArray[np.float32]:
        """`square` is side x side x 3."""
        with torch.inference_mode():
            pixels = torch.from_numpy(square).permute(2, 0, 1)[None] / 127.5 - 1
            tokens = self.tower.embeddings(pixels.to(self.tower.dtype))[0].float().contiguous()
            for layer in self.layers:
                tokens = layer(tokens)
            last = self.tower.post_layernorm(tokens[None].to(self.tower.dtype))
            row: NDArray[np.float32] = self.tower.head(last)[0].float().numpy()
        return row
