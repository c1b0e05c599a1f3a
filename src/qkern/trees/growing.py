"""One regression tree on binned features, which predicts as it grows, so a search stores none.

Each training row has a vector of ``sums`` and a ``weight``. A node's value is its total sums over
its total weight plus ``ridge``, and a split maximises ``|sums|^2 / (weight + ridge)`` over its two
sides. On weighted indicators of classes that is Gini's criterion. On a loss's slopes and curvatures
it is a Newton step, as in XGBoost.
"""

from typing import NamedTuple

import numpy as np

from qkern.compiled import entry, inner

BINS = 128
_LEAST_GAIN = 1e-12


class Tree(NamedTuple):
    """What a tree is grown from, and its working space."""

    bins: np.ndarray  # (features, rows)
    sums: np.ndarray  # (rows, outputs + 1), with each row's weight last
    ridge: float
    max_depth: int
    max_features: int  # tried at each node
    features: np.ndarray  # in the order in which the last node tried them
    histogram: np.ndarray  # (BINS, outputs + 1), all zeros between uses
    total: np.ndarray  # of `sums`, over the current node's rows
    left: np.ndarray  # the same, over the rows to the left of a cut
    # The trees that are kept, laid out as in `Ensemble`. The arrays are empty if none are.
    nodes: np.ndarray  # (feature, child, last bin on the left)
    leaves: np.ndarray
    used: np.ndarray  # how many roots, nodes and leaves


@entry
def new_tree(
    bins: np.ndarray, n_outputs: int, ridge: float, max_depth: int, max_features: int, n_kept: int
) -> Tree:
    width = n_outputs + 1
    sums, histogram = np.zeros((bins.shape[1], width)), np.zeros((BINS, width))
    features, total, left = np.arange(len(bins)), np.zeros(width), np.zeros(width)
    most_leaves = n_kept * min(bins.shape[1], 1 << min(max_depth, 30))
    nodes = np.empty((2 * most_leaves, 3), np.int32)
    kept = nodes, np.empty((most_leaves, n_outputs), np.float32), np.array([0, n_kept, 0])
    return Tree(bins, sums, ridge, max_depth, max_features, features, histogram, total, left, *kept)


@inner
def _fill_histogram(tree: Tree, bins: np.ndarray, rows: np.ndarray) -> tuple[int, int]:
    """Add up the rows by bin, and return the lowest and the highest bin among them."""
    lowest, highest = BINS, 0
    for row in rows:
        place = bins[row]
        lowest, highest = min(lowest, place), max(highest, place)
        for k in range(len(tree.total)):
            tree.histogram[place, k] += tree.sums[row, k]
    return lowest, highest


@inner
def _best_cut(tree: Tree, lowest: int, highest: int) -> tuple[float, int]:
    """The best score, and the last bin on its left. This empties the histogram again."""
    histogram, total, left, last = tree.histogram, tree.total, tree.left, len(tree.total) - 1
    best, cut, previous = -1.0, -1, -1
    for k in range(last + 1):
        left[k] = 0.0
    for place in range(lowest, highest + 1):
        if histogram[place, last] == 0:
            continue
        if previous >= 0:
            on_left, on_right = 0.0, 0.0
            for k in range(last):
                on_left += left[k] * left[k]
                on_right += (total[k] - left[k]) * (total[k] - left[k])
            below, above = left[last] + tree.ridge, total[last] - left[last] + tree.ridge
            score = on_left * above + on_right * below
            if score > best * below * above:
                best, cut = score / (below * above), (previous + place - 1) // 2
        for k in range(last + 1):
            left[k] += histogram[place, k]
            histogram[place, k] = 0.0
        previous = place
    return best, cut


@inner
def _best_split(tree: Tree, rows: np.ndarray) -> tuple[int, int]:
    """Find the best feature and cut, among random features that vary here, or -1 if none gains."""
    features, total = tree.features, tree.total
    best = 0.0
    for k in range(len(total) - 1):
        best += total[k] * total[k] / (total[-1] + tree.ridge)
    best, chosen, chosen_cut, tried = best * (1 + _LEAST_GAIN) + _LEAST_GAIN, -1, -1, 0
    for place in range(len(features)):
        other = place + int(np.random.random() * (len(features) - place))  # noqa: NPY002
        features[place], features[other] = features[other], features[place]
        lowest, highest = _fill_histogram(tree, tree.bins[features[place]], rows)
        score, cut = _best_cut(tree, lowest, highest)
        if score > best:
            best, chosen, chosen_cut = score, features[place], cut
        tried += lowest < highest
        if tried == tree.max_features:
            break
    return chosen, chosen_cut


@inner
def _partition(bins: np.ndarray, rows: np.ndarray, cut: int) -> int:
    """Move the rows up to the cut to the front, and return how many they are."""
    count = 0
    for place in range(len(rows)):
        row = rows[place]
        rows[place] = rows[count]
        rows[count] = row
        count += bins[row] <= cut
    return count


@inner
def _keep(tree: Tree, node: int, feature: int, cut: int) -> int:
    """Record a split, or with no feature a leaf, and return the place of its children or value."""
    if feature < 0:
        child = tree.used[2]
        tree.used[2] += 1
        for k in range(tree.leaves.shape[1]):
            tree.leaves[child, k] = tree.total[k] / (tree.total[-1] + tree.ridge)
    else:
        child = tree.used[1]
        tree.used[1] += 2
    tree.nodes[node, 0], tree.nodes[node, 1], tree.nodes[node, 2] = feature, child, cut
    return child


@entry
def grow(
    tree: Tree, trained: np.ndarray, asked: np.ndarray, sizes: np.ndarray, out: np.ndarray
) -> None:
    """Grow on the ``trained`` rows, and add the values of the ``asked`` rows to ``out``.

    ``out[s]``, of shape (rows, outputs), gets those of the tree that splits no node of fewer than
    ``sizes[s]`` rows. The sizes rise, so each of these trees is the top of the one before it.
    """
    is_kept = len(tree.nodes) > 0
    nodes = [(0, len(trained), 0, len(asked), 0, len(sizes), tree.used[0])]
    tree.used[0] += 1
    while nodes:
        first, stop, first_asked, stop_asked, depth, growing, node = nodes.pop()
        rows, others = trained[first:stop], asked[first_asked:stop_asked]
        if len(others) == 0 and not is_kept:
            continue
        for k in range(len(tree.total)):
            summed = 0.0
            for row in rows:
                summed += tree.sums[row, k]
            tree.total[k] = summed
        feature, cut = -1, -1
        if depth < tree.max_depth and len(rows) >= sizes[0]:
            feature, cut = _best_split(tree, rows)
        child = _keep(tree, node, feature, cut) if is_kept else 0
        while growing and (feature < 0 or len(rows) < sizes[growing - 1]):
            growing -= 1
            for k in range(out.shape[2]):
                value = tree.total[k] / (tree.total[-1] + tree.ridge)
                for row in others:
                    out[growing, row, k] += value
        if growing:
            middle = first + _partition(tree.bins[feature], rows, cut)
            middle_asked = first_asked + _partition(tree.bins[feature], others, cut)
            nodes.append((first, middle, first_asked, middle_asked, depth + 1, growing, child))
            nodes.append((middle, stop, middle_asked, stop_asked, depth + 1, growing, child + 1))
