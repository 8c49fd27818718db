"""Keeps the ranks of a distributed step from waiting for each other for ever."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn.parallel import DistributedDataParallel


class Ranks(NamedTuple):
    """Ranks that must run a step equally often. With no groups, this process is alone."""

    groups: Sequence[Any] = ()

    def highest(self, figure: float) -> float:
        for group in self.groups:
            figures = [figure] * group.size()
            torch.distributed.all_gather_object(figures, figure, group=group)
            figure = max(figures)
        return figure

    def any(self, condition: bool) -> bool:
        return bool(self.highest(condition))


def replicas(modules: list[nn.Module]) -> list[DistributedDataParallel]:
    return [it for it in modules if isinstance(it, DistributedDataParallel)]
