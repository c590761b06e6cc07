"""Complete-linkage clustering of waters, from close pairs only."""

import numpy as np

from solvsite.structure import Grid, thin

MAX_PAIRS = 12_000_000  # about 0.5 GB while they are clustered
FIRST_VOXEL = 0.2  # Å


def cluster_points(xyz: np.ndarray, diameter: float) -> np.ndarray:
    """A cluster number per point, from 0: complete linkage, cut where a cluster would be wider than `diameter`.

    Exact up to MAX_PAIRS close pairs. Past that, points in one small voxel are clustered as one.
    """
    points, owner, voxel = xyz, np.arange(len(xyz)), FIRST_VOXEL
    while _estimate_pairs(points, diameter) > MAX_PAIRS and voxel < diameter / 2:
        _, first, owner = np.unique(np.floor(xyz / voxel), axis=0, return_index=True, return_inverse=True)
        points, voxel = xyz[first], voxel * 1.3
    return np.unique(_complete_linkage(points, diameter)[owner], return_inverse=True)[1]


def join_pieces(xyz: np.ndarray, cluster: np.ndarray, radius: float) -> np.ndarray:
    """Cluster numbers after each cluster has joined a larger one whose centre is within `radius` of its own.

    Given enough structures, a site's outliers make it too wide for one cluster, and complete linkage cuts it up.
    """
    size = np.bincount(cluster)
    centres = np.column_stack([np.bincount(cluster, axis) / size for axis in xyz.T])
    return Grid(centres[thin(centres, radius, size)]).neighbours(centres, radius).nearest()[cluster]


def _estimate_pairs(points: np.ndarray, diameter: float) -> int:
    step = 1 + len(points) // 2000
    return step * int(Grid(points, diameter).count(points[::step], diameter).sum())


def _complete_linkage(xyz: np.ndarray, diameter: float) -> np.ndarray:
    """Clusters that are each other's nearest can merge at once, in any order (Murtagh, 1983), so all do in a round.

    A link joins two clusters while every pair of their points is close, and its length is the longest of those.
    """
    pairs = Grid(xyz, diameter).neighbours(xyz, diameter)
    once = np.flatnonzero(pairs.point < pairs.index)
    low, high = pairs.point[once], pairs.index[once]
    # Random low bits make every length distinct, so that copies of one structure merge in few rounds.
    length = (pairs.distance[once] * 1e7).astype(np.int64) << 32 | np.random.default_rng(0).permutation(len(once))
    del pairs, once
    count = len(xyz)
    cluster = np.arange(count)
    while len(length):
        shortest = np.full(count, np.iinfo(np.int64).max)
        np.minimum.at(shortest, low, length)
        np.minimum.at(shortest, high, length)
        mutual = np.flatnonzero((length == shortest[low]) & (length == shortest[high]))
        renamed, parts = np.arange(count), np.ones(count, np.int64)
        renamed[high[mutual]], parts[low[mutual]] = low[mutual], 2
        cluster, low, high = renamed[cluster], renamed[low], renamed[high]

        key = np.minimum(low, high) * count + np.maximum(low, high)
        order = np.argsort(key, kind="stable")
        key = key[order]
        starts = np.flatnonzero(np.diff(key, prepend=-1))
        low, high = np.divmod(key[starts], count)
        whole = np.flatnonzero(np.diff(starts, append=len(key)) == parts[low] * parts[high])
        low, high, length = low[whole], high[whole], np.maximum.reduceat(length[order], starts)[whole]
    return cluster
