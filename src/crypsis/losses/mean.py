"""A mean that is not yet divided."""

from typing import NamedTuple

from torch import Tensor


class Mean(NamedTuple):
    """A loss as a sum and its count, so that processes can pool their counts before they divide.

    With vectors it stands for the average of several means. A mean over nothing is 0.
    """

    total: Tensor
    size: Tensor

    @classmethod
    def of(cls, values: Tensor) -> "Mean":
        return cls(values.sum(), values.new_tensor(values.numel()))

    @property
    def value(self) -> Tensor:
        return (self.total / self.size.clamp(min=1)).mean()
