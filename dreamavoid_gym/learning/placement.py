"""Running a model's layers on a GPU while its data, its losses and its saved weights stay on the CPU."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch
from torch import nn

from dreamavoid_gym.networks import Ensemble

# What lies between these blocks may be numpy, as the kinematics are.
_BLOCKS = (nn.Sequential, nn.Linear, nn.TransformerEncoder, Ensemble)


@contextmanager
def placed(model: nn.Module, target: torch.device | torch.dtype | None) -> Iterator[None]:
    """Keep the blocks of `model` at `target` for a while. Each takes its input there and brings its output back."""
    home = torch.zeros(0)
    with ExitStack() as undo:
        for block in _blocks(model) if target else ():
            undo.callback(block.to(target).to, home)
            undo.enter_context(block.register_forward_pre_hook(lambda _, inputs: inputs[0].to(target)))
            undo.enter_context(block.register_forward_hook(lambda _, __, output: output.to(home)))
        yield


def _blocks(module: nn.Module) -> list[nn.Module]:
    return [module] if isinstance(module, _BLOCKS) else [one for child in module.children() for one in _blocks(child)]
