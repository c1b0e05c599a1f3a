"""A grid's settings, as a study would try them."""

from qkern.studies.families.base import Preparation
from qkern.studies.field.entries import Candidate, Role
from qkern.studies.field.grid import Grid
from qkern.studies.field.maps import find_maps


def grid_candidate(source, feature_map, n_features):
    grid, (entry,) = Grid.read(source), find_maps(feature_map)
    grid.check_axes({entry.name: entry.given})
    options = {"labels": {"map": entry.name}, "seed": 0, "regression": False}
    families = grid.families(entry.given, Preparation(n_features), **options)
    return Candidate(kind=entry.title, side="quantum", role=Role.MAP, families=families)
