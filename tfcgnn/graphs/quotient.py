"""Colour refinement, and the quotient graph that has one node per colour."""

import numpy as np

# Refinement needs about as many rounds as the graph is wide, which makes a long chain with one
# defect quadratic. Such a graph has next to no symmetry to gain from, so it is kept whole.
MAX_ROUNDS = 100


def scramble(values: np.ndarray) -> np.ndarray:
    """A 64-bit hash of each integer (SplitMix64), so that a sum of hashes stands for a multiset."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def multiset_hashes(hashes: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` owners, a hash of its members that ignores their order."""
    sums = np.zeros(count, np.uint64)
    np.add.at(sums, owners, hashes)
    return sums


def _distinct(colours: np.ndarray) -> int:
    ordered = np.sort(colours)
    return int(np.count_nonzero(ordered[1:] != ordered[:-1])) + 1


def messages(colours: np.ndarray, senders: np.ndarray, kinds: np.ndarray | None) -> np.ndarray:
    """What each edge carries: its sender's colour, and its own kind if edges have kinds."""
    sent = scramble(colours)[senders]
    return sent if kinds is None else scramble(sent + kinds.astype(np.uint64))


def stable_colours(
    colours: np.ndarray, senders: np.ndarray, receivers: np.ndarray, kinds: np.ndarray | None = None
) -> np.ndarray:
    """Refines until nodes of one colour receive the same messages the same number of times.

    The colours are hashes, and so do not depend on the order of the nodes.
    """
    colours = scramble(colours)
    count = _distinct(colours)
    for _ in range(MAX_ROUNDS):
        received = multiset_hashes(messages(colours, senders, kinds), receivers, len(colours))
        colours = scramble(colours + received)
        before, count = count, _distinct(colours)
        if count == before or count >= len(colours):
            return colours
    return np.arange(len(colours))


class Partition:
    """The classes of equal colour, in order of colour."""

    def __init__(self, colours: np.ndarray) -> None:
        self.colours = colours
        _, self.representatives, self.class_of, self.sizes = np.unique(
            colours, return_index=True, return_inverse=True, return_counts=True
        )

    def __len__(self) -> int:
        return len(self.sizes)


def quotient_edges(
    senders: np.ndarray, receivers: np.ndarray, sending: Partition, receiving: Partition
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sender class, receiver class, and how many such senders one receiver has; by receiver."""
    if not len(senders):
        return senders, receivers, np.zeros(0, int)
    receiver_classes = receiving.class_of[receivers]
    kept = receiving.representatives[receiver_classes] == receivers
    pairs = receiver_classes[kept] * len(sending) + sending.class_of[senders[kept]]
    pairs, counts = np.unique(pairs, return_counts=True)
    return pairs % len(sending), pairs // len(sending), counts
