"""Phase 1 of the adaptive method: which of a bin's clicks belong together."""

from collections.abc import Callable

import numpy as np

from clickwatch.types import graph
from clickwatch.types.graph import NO_CLUSTER, by_size, members_of
from clickwatch.types.shapes import Centres, centre_of, node_shapes
from clickwatch.types.sources import COHERENT, MOSTLY_IN_TRAINS
from clickwatch.types.summary import LONG_TRAIN, BinClicks

NEIGHBOURS = 20
PASSES = 3
FAINT_BEAT = 0.1
VERY_COHERENT = 0.85
MOST_DISTORTED = 3  # echoes and faint clicks for each clear one
SHARED_TRAINS = 0.5  # steps along trains from one cluster to another, for each step within the smaller
# Correlations:
SAME_CENTRE = 0.97
SAME_TYPE = 0.93  # of two animals' mean spectra, less what each drifts by itself
ODD_TRAIN = 0.85  # of a train's centre with its cluster's
CORE_CORRELATIONS = (0.6, 0.85)  # of a click with a patch's centre, which few snaps reach by chance
LOOSE_LIKE_SOURCE = 0.6  # of the loose clicks' centre with a source's
DISTORTED = 0.4  # of a faint or overlapped click with its source's centre

Clusters = list[np.ndarray]  # the rows of each


def cluster_clicks(clicks: BinClicks, sample_size: int, rng: np.random.Generator) -> Clusters:
    """The rows in each cluster, largest first. Clicks of no source, if there are enough, form one cluster too.

    Each pass clusters a sample of the clicks that no source has claimed, so a rare type shows once the common are gone.
    """
    least = clicks.settings.min_clicks
    sources: Clusters = []
    loose = clicks.rows[clicks.unclipped[clicks.rows]]
    for turn in range(PASSES):
        if len(loose) < least or not (found := _sources_among(clicks, loose, sample_size, rng)):
            break
        sources = _join_by_trains(clicks, sources + found)
        if len(loose) <= sample_size:
            break
        sources = _follow_trains(clicks, sources, release=turn == 0)
        loose = loose[_owners(clicks, sources)[loose] == NO_CLUSTER]
    sources, loose = _assign_loose(clicks, _join_alike(clicks, _follow_trains(clicks, sources)))
    return sorted((rows for rows in (*sources, loose) if len(rows) >= least), key=len, reverse=True)


def _sources_among(clicks: BinClicks, rows: np.ndarray, sample_size: int, rng: np.random.Generator) -> Clusters:
    least = clicks.settings.min_clicks
    drawn = rows[graph.draw(len(rows), sample_size, rng)]
    sample = clicks.shapes[drawn]
    patches, clusters = _cluster_sample(sample, clicks.in_train[drawn], min(NEIGHBOURS, 2 * least // 3), rng)
    shapes = clicks.shapes if len(rows) == len(clicks.shapes) else clicks.shapes[rows]
    assigned = Centres.of(sample, members_of(clusters)).assign(shapes)
    sources = []
    for number in np.flatnonzero(np.bincount(assigned + 1)[1:] >= least):
        members = rows[assigned == number]
        in_trains, rest = members[clicks.in_train[members]], members[~clicks.in_train[members]]
        coherence = clicks.coherence(members)
        plain_source = coherence >= VERY_COHERENT and len(members) >= 3 * least
        uniform = coherence >= COHERENT and (len(rest) < least or clicks.coherence(rest) >= coherence / 2)
        if plain_source or (uniform and _has_rhythm(clicks, members)):
            sources.append(members)
            continue
        if least <= len(in_trains) < len(rows):
            sources += _sources_among(clicks, in_trains, sample_size, rng)
        elif _has_rhythm(clicks, in_trains):
            sources.append(in_trains)
        own_patches = members_of(by_size(np.where(clusters == number, patches, NO_CLUSTER)))
        sources += _untracked_source(clicks, rest, Centres.of(sample, own_patches))
    return sources


def _cluster_sample(
    shapes: np.ndarray, tracked: np.ndarray, neighbours: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each click's patch of the graph, and its cluster of touching patches."""
    similarity = shapes @ shapes.T
    patches = graph.chinese_whispers(graph.nearest_edges(similarity, neighbours), rng)
    # The graph gives every snap to some patch, which blurs the gaps. So a patch with enough trains keeps only those.
    well_tracked = np.bincount(patches, tracked) >= np.maximum(np.bincount(patches) * MOSTLY_IN_TRAINS, LONG_TRAIN)
    patches[well_tracked[patches] & ~tracked] = NO_CLUSTER
    return patches, graph.merge_touching(1 - similarity, patches, 1 - SAME_CENTRE)


def _has_rhythm(clicks: BinClicks, rows: np.ndarray) -> bool:
    """Among many snaps some are alike by chance, but they keep no rhythm."""
    return len(rows) >= clicks.settings.min_clicks and clicks.beat(rows).strength >= FAINT_BEAT


def _untracked_source(clicks: BinClicks, crowd: np.ndarray, patches: Centres) -> Clusters:
    """An animal that no train follows may be at the core of some patches of a cluster of snaps."""
    for least in CORE_CORRELATIONS:
        cores = Centres(patches.shapes, np.maximum(patches.limits, least)).assign(clicks.shapes[crowd])
        if rhythmic := [crowd[rows] for rows in members_of(cores) if _has_rhythm(clicks, crowd[rows])]:
            return [np.sort(np.concatenate(rhythmic))]
    return []


def _join_by_trains(clicks: BinClicks, sources: Clusters) -> Clusters:
    """Clusters between which trains keep passing are one animal, turning or ringing."""

    def closeness(sources: Clusters) -> np.ndarray:
        count = len(sources) + 1
        owner = _owners(clicks, sources) + 1
        steps = (owner * count + owner[clicks.previous])[clicks.interval_us > 0]
        links = np.bincount(steps, minlength=count**2).reshape(count, count)[1:, 1:]
        return (links + links.T) / (np.minimum.outer(links.diagonal(), links.diagonal()) + 2)

    return _join(sources, closeness, SHARED_TRAINS)


def _join_alike(clicks: BinClicks, sources: Clusters) -> Clusters:
    def closeness(sources: Clusters) -> np.ndarray:
        shapes = node_shapes(np.array([clicks.spectrum_db(rows)[clicks.band.columns] for rows in sources]))
        drifts = [clicks.drift(rows) for rows in sources]
        return shapes @ shapes.T + np.add.outer(drifts, drifts)

    return _join(sources, closeness, SAME_TYPE)


def _join(sources: Clusters, closeness: Callable[[Clusters], np.ndarray], least: float) -> Clusters:
    while len(sources) > 1:
        pairs = np.triu(closeness(sources), 1)
        kept, gone = divmod(int(pairs.argmax()), len(sources))
        if pairs[kept, gone] < least:
            break
        sources[kept] = np.sort(np.concatenate([sources[kept], sources.pop(gone)]))
    return sources


def _follow_trains(clicks: BinClicks, sources: Clusters, release: bool = False) -> Clusters:
    """A train's distorted clicks go where its others went. With `release`, a train unlike its cluster is set loose.

    One click of a rare type may pass for the common one, but the mean of its train does not.
    """
    owner = _owners(clicks, sources)
    centres = [centre_of(clicks.shapes, rows) for rows in sources] if release else []
    for rows in clicks.trains:
        votes = np.bincount(owner[rows] + 1, minlength=2)
        winner = votes[1:].argmax()
        if votes[0] > 0.75 * len(rows):
            continue
        if release and centre_of(clicks.shapes, rows) @ centres[winner] < ODD_TRAIN:
            owner[rows] = NO_CLUSTER
        elif votes[0]:
            owner[rows[owner[rows] == NO_CLUSTER]] = winner
    return members_of(by_size(owner))


def _assign_loose(clicks: BinClicks, sources: Clusters) -> tuple[Clusters, np.ndarray]:
    """Give the sources their faint, clipped and overlapped clicks. Also returns the clicks that stay loose."""
    owner = _owners(clicks, sources)
    loose = clicks.rows[owner[clicks.rows] == NO_CLUSTER]
    if not sources or not len(loose):
        return sources, loose
    centres = np.array([centre_of(clicks.shapes, rows) for rows in sources])
    fits = clicks.shapes[loose] @ centres.T
    if len(loose) >= clicks.settings.min_clicks:  # enough to be a source themselves, or a crowd of snaps
        outnumbered = np.array([len(loose) > MOST_DISTORTED * len(rows) for rows in sources])
        fits[:, outnumbered | (centres @ centre_of(clicks.shapes, loose) < LOOSE_LIKE_SOURCE)] = -np.inf
    adopted = fits.max(axis=1) >= (-1 if clicks.coherence(loose) >= COHERENT else DISTORTED)
    owner[loose[adopted]] = fits[adopted].argmax(axis=1)
    return members_of(owner), loose[~adopted]


def _owners(clicks: BinClicks, sources: Clusters) -> np.ndarray:
    owner = np.full(len(clicks.times_us), NO_CLUSTER)
    for number, rows in enumerate(sources):
        owner[rows] = number
    return owner
