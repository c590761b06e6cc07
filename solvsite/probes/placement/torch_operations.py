"""The networks' operations for PyTorch. Forward passes call the very kernels that prediction uses."""

from typing import Any

import numpy as np
import torch

from solvsite.probes.placement import field, messages
from solvsite.probes.placement.network import Operations


def _arrays(*tensors: torch.Tensor) -> list[np.ndarray]:
    return [tensor.detach().numpy() for tensor in tensors]


def _stack_sums(scalars: torch.Tensor, vectors: torch.Tensor) -> np.ndarray:
    return torch.cat([scalars[:, None], vectors.transpose(0, 1)], 1).numpy().transpose(1, 0, 2)


class _Matmul(torch.autograd.Function):
    """NumPy's BLAS is about twice as fast as PyTorch's on AMD processors."""

    @staticmethod
    def forward(ctx: Any, inputs: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
        ctx.arrays = _arrays(inputs, weights)
        return torch.from_numpy(np.matmul(*ctx.arrays))

    @staticmethod
    def backward(ctx: Any, output_gradient: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        (inputs, weights), gradient = ctx.arrays, output_gradient.contiguous().numpy()
        by_weight = inputs.swapaxes(-1, -2) @ gradient
        return torch.from_numpy(gradient @ weights.T), torch.from_numpy(
            by_weight.sum(0) if inputs.ndim > 2 else by_weight
        )


class _ReadField(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: torch.Tensor, lookups: field.Lookups) -> tuple[torch.Tensor, torch.Tensor]:
        ctx.lookups, ctx.shape = lookups, table.shape
        sums = field.read_field(table.detach().numpy(), lookups)
        return torch.from_numpy(sums[0]), torch.from_numpy(sums[1:])

    @staticmethod
    def backward(ctx: Any, scalars: torch.Tensor, vectors: torch.Tensor) -> tuple[torch.Tensor, None]:
        gradient = torch.zeros(ctx.shape)
        field.field_gradient(_stack_sums(scalars, vectors), ctx.lookups, gradient.numpy())
        return gradient, None


class _PassMessages(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, values: torch.Tensor, filters: torch.Tensor, links: messages.Links
    ) -> tuple[torch.Tensor, torch.Tensor]:
        ctx.inputs = (*_arrays(values, filters), links)
        sums = messages.pass_messages(*ctx.inputs)
        return torch.from_numpy(sums[0]), torch.from_numpy(sums[1:])

    @staticmethod
    def backward(ctx: Any, scalars: torch.Tensor, vectors: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, None]:
        by_value, by_filter = messages.message_gradients(_stack_sums(scalars, vectors), *ctx.inputs)
        return torch.from_numpy(by_value), torch.from_numpy(by_filter), None


TORCH = Operations(
    constant=torch.from_numpy,
    matmul=_Matmul.apply,
    concat=torch.cat,
    sigmoid=torch.sigmoid,
    silu=torch.nn.functional.silu,
    normalise=lambda x: x * torch.rsqrt((x * x).mean(1, keepdim=True) + 1e-5),
    dot=lambda a, b: (a * b).sum(0),
    read_field=_ReadField.apply,
    pass_messages=_PassMessages.apply,
)
