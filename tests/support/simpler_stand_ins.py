"""An asset folder for a SimplerEnv checkout that lacks its large files: slabs for tables, bare shapes for objects."""

import os
import shutil

import numpy as np

from benchmarks.simplerenv.assets import LARGE_FILES

# The middle of each table's top, and where the simulator puts the origin of its file.
TABLES = {
    "bridge_table_1_v1": ([-0.2, 0, 0.87], [2.0634, 2.8313, 0]),
    "bridge_table_1_v2": ([-0.2, 0, 0.85], [2.0634, 2.8313, 0]),
    "google_pick_coke_can_1_v4": ([-0.37, 0.2, 0.87], [1.6616, 3.0337, 0]),
}
COLLADA = """<?xml version="1.0"?><COLLADA xmlns="http://www.collada.org/2005/11/COLLADASchema" version="1.4.1">
<library_geometries><geometry id="g"><mesh><source id="s"><float_array id="a" count="{numbers}">{points}</float_array>
<technique_common><accessor source="#a" count="{corners}" stride="3"><param name="X" type="float"/>
<param name="Y" type="float"/><param name="Z" type="float"/></accessor></technique_common></source>
<vertices id="v"><input semantic="POSITION" source="#s"/></vertices>
<triangles count="{triangles}"><input semantic="VERTEX" source="#v" offset="0"/><p>{faces}</p></triangles>
</mesh></geometry></library_geometries><library_visual_scenes><visual_scene id="w"><node id="n">
<instance_geometry url="#g"/></node></visual_scene></library_visual_scenes>
<scene><instance_visual_scene url="#w"/></scene></COLLADA>"""


def completed(published, folder):
    """Link what `published` has into `folder`, and make up the rest there."""
    shutil.copytree(published, folder, copy_function=os.symlink)
    for path in (folder / name for name in LARGE_FILES):
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            (_slab if path.suffix == ".glb" else _bare_shape)(path)
    return folder


def _slab(path):
    import trimesh

    top, origin = TABLES[path.stem]
    slab = trimesh.creation.box([0.7, 0.9, 0.1]).apply_translation(np.subtract(top, origin) - [0, 0, 0.05])
    slab.apply_transform(trimesh.transformations.rotation_matrix(-np.pi / 2, [1, 0, 0])).export(path)  # y is up.


def _bare_shape(path):
    import trimesh

    shape = trimesh.load(path.with_name("collision.obj"), force="mesh")
    points, faces = (" ".join(map(str, array.flat)) for array in (shape.vertices, shape.faces))
    sizes = {"numbers": shape.vertices.size, "corners": len(shape.vertices), "triangles": len(shape.faces)}
    path.write_text(COLLADA.format(points=points, faces=faces, **sizes))
