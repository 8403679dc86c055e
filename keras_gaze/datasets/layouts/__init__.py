"""One reader for each public dataset's folder, as it is downloaded."""

from keras_gaze.datasets.layouts import (
    columbia,
    eyediap,
    gaze360,
    gazehub,
    mpiifacegaze,
    mpiifacegaze_448,
    mpiigaze,
    rt_gene,
    xgaze,
)

LAYOUTS = {
    "mpiigaze": mpiigaze.LAYOUT,
    "mpiifacegaze": mpiifacegaze.LAYOUT,
    "mpiifacegaze-448": mpiifacegaze_448.LAYOUT,
    "eyediap": eyediap.LAYOUT,
    "rt-gene": rt_gene.LAYOUT,
    "gaze360": gaze360.LAYOUT,
    "xgaze": xgaze.LAYOUT,
    "columbia": columbia.LAYOUT,
    "gazehub": gazehub.LAYOUT,
}
