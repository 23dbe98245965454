"""Searches of shapely's STRtree for many points at once."""

import math

import numpy as np
import shapely

from orchestration.transforms.library.earth import RADIUS_METRES

_MAX_PAIRS = 4_000_000


def touching(tree: shapely.STRtree, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point, and each geometry of the tree that it is in or on, as two arrays of positions.

    Making a geometry of each point costs more than testing it. So the tree is asked about tiles of neighbouring
    points, and its candidates are tested on bare coordinates.
    """
    present = np.flatnonzero(~np.isnan(x))
    found = [(np.empty(0, np.int64), np.empty(0, np.int64))]
    if not len(present) or not len(tree):
        return found[0]
    size = max(1, min(64, len(present) // len(tree) // 4))
    tiles = _tiles(present, x, y, size)
    xs, ys = x[tiles], y[tiles]
    tile, shape = tree.query(shapely.box(xs.min(1), ys.min(1), xs.max(1), ys.max(1)))
    bounds = shapely.bounds(tree.geometries)
    for start in range(0, len(tile), _MAX_PAIRS // size):
        t, s = (part[start : start + _MAX_PAIRS // size] for part in (tile, shape))
        west, south, east, north = (side[:, None] for side in bounds[s].T)
        near = (xs[t] >= west) & (xs[t] <= east) & (ys[t] >= south) & (ys[t] <= north)
        # The last tile is filled up with repeats.
        near[:, 1:] &= tiles[t, 1:] != tiles[t, :-1]
        pair, member = np.nonzero(near)
        point, candidate = tiles[t[pair], member], s[pair]
        hit = shapely.intersects_xy(tree.geometries[candidate], x[point], y[point])
        found.append((point[hit], candidate[hit]))
    return np.concatenate([point for point, _ in found]), np.concatenate([shape for _, shape in found])


def _tiles(points: np.ndarray, x: np.ndarray, y: np.ndarray, size: int) -> np.ndarray:
    """Sort-tile-recursive packing: strips from west to east, each cut into tiles from south to north."""
    by_x = points[np.argsort(x[points])]
    per_strip = size * math.ceil(math.sqrt(len(points) / size))
    strips = [strip[np.argsort(y[strip])] for strip in np.split(by_x, range(per_strip, len(by_x), per_strip))]
    return np.pad(np.concatenate(strips), (0, -len(points) % size), "edge").reshape(-1, size)


def metres(x1: np.ndarray, y1: np.ndarray, x2: np.ndarray, y2: np.ndarray) -> np.ndarray:
    """The distance along a great circle."""
    x1, y1, x2, y2 = map(np.radians, (x1, y1, x2, y2))
    half = np.sin((y2 - y1) / 2) ** 2 + np.cos(y1) * np.cos(y2) * np.sin((x2 - x1) / 2) ** 2
    return 2 * RADIUS_METRES * np.arcsin(np.sqrt(np.minimum(half, 1)))


class Places:
    """Points, searched by distance on the sphere."""

    def __init__(self, x: np.ndarray, y: np.ndarray) -> None:
        self._x, self._y = x, y
        self._tree = shapely.STRtree(np.where(np.isnan(x), None, shapely.points(x, y)))

    def nearest(self, x: np.ndarray, y: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
        """For each point, the nearest place within `limit` metres, or -1, and its distance. The first wins a tie."""
        places, distances = np.full(len(x), -1), np.full(len(x), np.nan)
        present = np.flatnonzero(~np.isnan(x)) if len(self._tree) else np.empty(0, np.int64)
        step = max(256, _MAX_PAIRS // max(len(self._tree), 1))
        for start in range(0, len(present), step):
            rows = present[start : start + step]
            point, place = self._candidates(x[rows], y[rows], limit)
            point = rows[point]
            away = metres(x[point], y[point], self._x[place], self._y[place])
            order = np.lexsort((place, away, point))
            best = order[np.diff(point[order], prepend=-1) != 0]
            best = best[away[best] <= limit]
            places[point[best]], distances[point[best]] = place[best], away[best]
        return places, distances

    def _candidates(self, x: np.ndarray, y: np.ndarray, limit: float) -> tuple[np.ndarray, np.ndarray]:
        """Pair each point with the places that are, on the ground, no farther than its nearest in degrees."""
        guess = self._tree.nearest(shapely.points(x, y))
        reach = (
            np.minimum(metres(x, y, self._x[guess], self._y[guess]), limit) / RADIUS_METRES * (1 + 1e-7)
            + 1e-12
        )
        height = np.degrees(reach)
        sine = np.minimum(np.sin(reach) / np.cos(np.radians(y)), 1)
        width = np.where(np.abs(y) + height >= 90, 360, np.degrees(np.arcsin(sine)))
        # A box that crosses the antimeridian is searched again from the other side.
        wraps = np.flatnonzero((width < 360) & (np.abs(x) + width >= 180))
        points = np.concatenate([np.arange(len(x)), wraps])
        centre = np.concatenate([x, x[wraps] - np.copysign(360, x[wraps])])
        y, width, height = y[points], width[points], height[points]
        box, place = self._tree.query(shapely.box(centre - width, y - height, centre + width, y + height))
        return points[box], place
