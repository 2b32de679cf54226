"""The value that every loss returns: a mean that is not yet divided."""

from typing import NamedTuple

from torch import Tensor


class Mean(NamedTuple):
    """A loss as a sum and its count, so that processes can pool their counts before they divide.

    Both are scalars, or both are vectors, which stand for the average of several means. A mean over nothing is 0.
    """

    total: Tensor
    size: Tensor

    @classmethod
    def of(cls, values: Tensor) -> "Mean":
        """The mean of all elements of a tensor of any shape."""
        return cls(values.sum(), values.new_tensor(values.numel()))

    @property
    def value(self) -> Tensor:
        """The loss as a scalar."""
        return (self.total / self.size.clamp(min=1)).mean()


Terms = dict[str, tuple[float, Mean]]  # the parts of a total loss: by name, a weight and a loss
