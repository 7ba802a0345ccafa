"""What a file's name and header say of the space that an image is in."""

import re
from typing import Any

import nibabel as nib
import numpy as np

MNI = "MNI"
# The adult templates, whose variants are not told apart. MNIInfant and MNIPediatricAsym are other spaces.
_ADULT = re.compile(r"MNI(152\w*|305|Colin27)?|IXI549Space", re.IGNORECASE)
_ENTITY = re.compile(r"(?:^|_)(?:space|tpl)-([A-Za-z0-9]+)")
_WORD = re.compile(r"(?<![a-z])(native|talairach)(?![a-z])", re.IGNORECASE)
_CODES = {1: "the scanner's space", 3: "Talairach space"}
_MNI_CODE = 4
MAX_TILT = 1.0  # degrees


def named_space(name: str) -> str | None:
    """Return the space that a file's name states, if any: ``MNI`` for every adult MNI template."""
    if match := _ENTITY.search(name) or _WORD.search(name):
        return MNI if _ADULT.fullmatch(match[1]) else match[1]
    # In BIDS, a run with no space in its name is as the scanner recorded it.
    return "native" if re.fullmatch(r"sub-.+_bold(_preproc)?", name) else None


def header_objection(image: Any) -> str | None:
    """Return what, in a NIfTI image's header, speaks against a template's space, if anything does."""
    code = int(image.header["sform_code"]) or int(image.header["qform_code"])
    if code in _CODES:
        return f"it is in {_CODES[code]}"
    tilt = np.degrees(nib.affines.obliquity(image.affine).max())
    return f"its grid is tilted by {tilt:.0f}°, as no template's is" if code != _MNI_CODE and tilt > MAX_TILT else None
