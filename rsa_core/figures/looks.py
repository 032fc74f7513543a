"""What a user chose for all figures: the order, colours and names of things, and a width."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

# Okabe and Ito's colours, which colour-blind readers can tell apart, and then some of Tol's.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#222222")
FURTHER = ("#882255", "#999933", "#332288", "#44AA99", "#AA4499", "#117733", "#DDCC77")


@dataclass(frozen=True)
class Looks:
    """`models` are all of a study's, so that each has one colour whichever a figure shows."""

    models: Sequence[str] = ()
    order: Sequence[str] = ()  # of models and regions; others follow as they come
    colours: Mapping[str, str] = field(default_factory=dict)  # of models and categories
    names: Mapping[str, str] = field(default_factory=dict)
    width_mm: float = 180

    def colour(self, name: str, i: int = 0) -> str:
        """The chosen colour, or else the model's own, or else the ith."""
        palette = COLOURS + FURTHER
        number = self.models.index(name) if name in self.models else i
        return self.colours.get(name, palette[number % len(palette)])

    def rank(self, name: str) -> int:
        return self.order.index(name) if name in self.order else len(self.order)


_CURRENT = ContextVar("looks", default=Looks())  # noqa: B039 (it is frozen)


def looks() -> Looks:
    return _CURRENT.get()


@contextmanager
def looking(chosen: Looks) -> Iterator[None]:
    with _CURRENT.set(chosen):
        yield


def named(label: str) -> str:
    """As figures show it."""
    return looks().names.get(label, label)
