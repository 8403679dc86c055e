"""Mean errors in degrees as the two papers print them. None of these is our measurement."""

_FARE, _AF = "FARE-Net paper, Table I", "AF-Net paper, Table 1"
_DATASETS = ("mpii", "eyediap", "rt-gene")
_ROWS = {
    "random-forest": (7.99, 6.96, None, _FARE),
    "mnist": (6.30, 9.94, None, _FARE),
    "gazenet": (5.83, 6.83, None, _FARE),
    "ar-net": (5.65, 6.35, None, _FARE),
    "are-net": (5.02, 6.08, None, _FARE),
    "far-net": (4.49, 6.05, None, _FARE),
    "fare-net": (4.41, 5.94, None, _FARE),
    "itracker": (6.2, 9.93, None, _FARE),
    "full-face": (4.9, 6.62, 10.0, _FARE),
    "faze": (5.2, None, None, _FARE),
    "menet": (4.9, None, None, _FARE),
    "dilated-net": (4.8, 5.9, None, _FARE),
    "rt-gene": (4.3, 5.9, 8.6, _FARE),
    "far-net-star": (4.3, 5.71, 8.4, _FARE),
    "af-net": (3.91, 5.50, 8.06, _AF),
}


def quoted_errors(dataset: str) -> dict[str, tuple[float, str]]:
    """Each network's figure on this dataset, and where it is printed."""
    quoted = {}
    for network, (*errors_deg, place) in _ROWS.items():
        if error_deg := dict(zip(_DATASETS, errors_deg, strict=True)).get(dataset):
            quoted[network] = (error_deg, place)
    return quoted
