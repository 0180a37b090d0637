"""The base of the results that print as their summary."""

from abc import ABC, abstractmethod

from tsbss._core.saving import Saveable
from tsbss._core.summary import Summary


class Summarised(Saveable, ABC):
    @abstractmethod
    def summary(self) -> Summary: ...

    def __repr__(self) -> str:
        return self.summary().as_text()
