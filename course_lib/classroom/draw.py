"""The lessons' pictures. Each takes plain data and a title that states the finding."""

from course_lib.classroom.charts import bars, dots, histogram, lines, points, word_map
from course_lib.classroom.grids import batches, grid, heatmap, images, padding, rows
from course_lib.classroom.trees import tree

__all__ = [
    "bars",
    "batches",
    "dots",
    "grid",
    "heatmap",
    "histogram",
    "images",
    "lines",
    "padding",
    "points",
    "rows",
    "tree",
    "word_map",
]
