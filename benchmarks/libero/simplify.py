"""Make a compiled model cheap to draw in software, where the cost is per triangle. Physics reads none of this."""

import mujoco
import numpy as np
from PIL import Image

MAX_FACES = 200
FINEST_CELL = 0.004  # Metres; about a pixel of the wrist camera at grasping distance.
MAX_TEXTURE_SIDE = 128


def simplify_appearance(model: mujoco.MjModel) -> None:
    """Edit `model` in place. Masses and inertias were fixed when it was compiled, and colliding meshes are kept."""
    model.vis.quality.offsamples = 0
    model.vis.quality.shadowsize = 0
    is_mesh = model.geom_type == mujoco.mjtGeom.mjGEOM_MESH
    collides = (model.geom_contype | model.geom_conaffinity) != 0
    for mesh in np.setdiff1d(model.geom_dataid[is_mesh], model.geom_dataid[is_mesh & collides]):
        _decimate(model, mesh)
    for texture in np.flatnonzero(model.tex_type == mujoco.mjtTexture.mjTEXTURE_2D):
        _shrink(model, int(texture))


def _decimate(model: mujoco.MjModel, mesh: int) -> None:
    """Merge the vertices in each cell of a grid, coarsening it until few enough triangles keep three corners."""
    first, first_vertex = model.mesh_faceadr[mesh], model.mesh_vertadr[mesh]
    faces = model.mesh_face[first : first + model.mesh_facenum[mesh]]
    vertices = model.mesh_vert[first_vertex : first_vertex + model.mesh_vertnum[mesh]]
    cell = max(FINEST_CELL, float(np.ptp(vertices, axis=0).max()) / 24)
    while True:
        grid = ((vertices - vertices.min(axis=0)) / cell).astype(np.int64)
        _, cluster = np.unique(np.ravel_multi_index(grid.T, grid.max(axis=0) + 1), return_inverse=True)
        merged = cluster[faces]
        whole = np.flatnonzero((merged != np.roll(merged, 1, axis=1)).all(axis=1))
        kept = whole[np.unique(merged[whole], axis=0, return_index=True)[1]]
        if len(kept) <= MAX_FACES:
            break
        cell *= 1.2
    sizes = np.bincount(cluster)
    vertices[: len(sizes)] = np.stack([np.bincount(cluster, axis) / sizes for axis in vertices.T], axis=1)
    faces[: len(kept)] = merged[kept]
    # A triangle keeps its own normals and patch of texture; borrowing a neighbour's would smear across seams.
    for corners in (model.mesh_facenormal, model.mesh_facetexcoord):
        corners[first : first + len(kept)] = corners[first + kept]
    model.mesh_facenum[mesh] = len(kept)


def _shrink(model: mujoco.MjModel, texture: int) -> None:
    height, width, channels = model.tex_height[texture], model.tex_width[texture], model.tex_nchannel[texture]
    factor = int(min(height, width)) // MAX_TEXTURE_SIDE
    if factor < 2:
        return
    texels = model.tex_data[model.tex_adr[texture] :][: height * width * channels]
    small = np.asarray(Image.fromarray(texels.reshape(height, width, channels).squeeze()).reduce(factor))
    texels[: small.size] = small.ravel()
    model.tex_height[texture], model.tex_width[texture] = small.shape[:2]
