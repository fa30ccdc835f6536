"""Phase 2 of the adaptive method: Ward's tree cut into small patches, which are merged until the rest stand apart."""

import numpy as np

from clickwatch.types.graph import Clusters, members_of
from clickwatch.types.metric import centres_of, distances, retuned_distances

PATCH_HEIGHT, MOST_PATCHES = 0.9, 150  # where the tree is cut: low enough that no patch holds two types
# In standard deviations along the line between two centres. The halves of a normal cloud are 2.7 apart, and those of
# a uniform one 3.5.
LEAST_GAP = 3.5
# Animals of one type differ in size, and so in pitch, and a few of them show a gap by chance. So this many standard
# errors are added to the gap between clusters whose distance falls to this share when one is retuned.
GAP_ERRORS, RETUNED_SHARE = 2, 0.7
# Distances beyond `types.separation`:
CHANCE = 0.6  # for each cluster, over its number of nodes, since the mean of a few lies off their type's centre
ALWAYS_APART = 0.3  # even when retuned, however small the clusters or the gap


def cut(points: np.ndarray, most: int, height: float = 0) -> Clusters:
    """The clusters at this height of Ward's tree, or higher if there would be more than `most`."""
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and the daemon never needs it

    tree = linkage(points, "ward")
    return members_of(fcluster(tree, max(height, tree[-most, 2] if most < len(points) else 0), "distance"))


def cluster(points: np.ndarray, separation: float) -> Clusters:
    """Two clusters stay apart if their centres are far enough apart, and there is a gap between them."""
    clusters = cut(points, MOST_PATCHES, PATCH_HEIGHT)
    while len(clusters) > 1:
        sizes, centres = np.array(list(map(len, clusters))), centres_of(points, clusters)
        between = distances(centres, centres) + 1e-9
        # Each cluster's sum of squares along the line to each other centre.
        along = np.array(
            [np.square((points[r] - c) @ (centres - c).T).sum(axis=0) for r, c in zip(clusters, centres, strict=True)]
        )
        variances = (along + along.T) / between / np.add.outer(sizes, sizes)
        smallness = np.add.outer(1 / sizes, 1 / sizes)
        retuned = retuned_distances(centres) + np.square(centres[:, -1:] - centres[:, -1])
        gaps = LEAST_GAP + GAP_ERRORS * np.sqrt(smallness) * (retuned < RETUNED_SHARE * between)
        limits = np.maximum(separation + CHANCE * smallness, gaps**2 * variances)
        joinable = np.triu((between < limits) & (retuned < separation + ALWAYS_APART), 1)
        if not joinable.any():
            break
        kept, gone = divmod(int(np.where(joinable, between / smallness, np.inf).argmin()), len(clusters))
        clusters[kept] = np.sort(np.concatenate([clusters[kept], clusters.pop(gone)]))
    return clusters
