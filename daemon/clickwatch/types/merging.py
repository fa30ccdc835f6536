"""Join clusters that only the graph kept apart.

Chinese Whispers on a nearest-neighbour graph cuts one large cluster into patches. Patches touch; types leave a gap.
"""

import numpy as np

from clickwatch.types.graph import by_size

# In standard deviations along the line between two centres. The halves of a normal cloud are 2.7 apart, and those of
# a uniform one 3.5.
LEAST_GAP = 4.0


def merge_touching(distances: np.ndarray, clusters: np.ndarray, alike: float) -> np.ndarray:
    """Merge, nearest first, clusters that have no gap between them or whose centres are within `alike`.

    Distances are half squared Euclidean ones, as correlation distances are. Then the difference of a point's mean
    distances to two clusters is its place on the line between their centres.
    """
    clusters = clusters.copy()
    membership = (clusters[:, None] == np.arange(clusters.max() + 1)).astype(np.float32)
    totals = distances @ membership
    while membership.shape[1] > 1:
        sizes = membership.sum(axis=0)
        means = totals / np.maximum(sizes - membership, 1)  # leaving out a point's distance to itself
        averaging = (membership / sizes).T
        places = means - (means * membership).sum(axis=1, keepdims=True)
        middles = averaging @ places
        variances = averaging @ places**2 - middles**2
        centre_distances = (middles + middles.T) / 2
        gaps = 2 * centre_distances / np.sqrt(np.maximum(variances + variances.T, 1e-12) / 2)
        touching = np.triu((gaps < LEAST_GAP) | (centre_distances < alike), 1)
        if not touching.any():
            break
        kept, gone = divmod(int(np.where(touching, centre_distances, np.inf).argmin()), len(sizes))
        clusters[clusters == gone] = kept
        clusters[clusters > gone] -= 1
        totals[:, kept] += totals[:, gone]
        membership[:, kept] += membership[:, gone]
        totals, membership = np.delete(totals, gone, axis=1), np.delete(membership, gone, axis=1)
    return by_size(clusters)
