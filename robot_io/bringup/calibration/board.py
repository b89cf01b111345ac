"""The calibration board, a ChArUco pattern: as a page to print, and as found in an image."""

from dataclasses import dataclass

import cv2
import numpy as np

COLUMNS = 7
ROWS = 5
_CELLS = 8  # to a square, of which a marker takes six
_MIN_CORNERS = 8
_PAGE = (297, 210)  # mm: A4, lying down
_PRINTABLE = (279, 210)  # of which Letter has this much


@dataclass(frozen=True)
class Sighting:
    """The board's corners, as found in one image."""

    points: np.ndarray
    """Corners on the board, in metres: (n, 3)."""
    pixels: np.ndarray
    """Where they are seen: (n, 2)."""


class Board:
    """A ChArUco board of one size."""

    def __init__(self, square: float) -> None:
        """`square` is a square's side, in metres."""
        self.square = square
        markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
        self._board = cv2.aruco.CharucoBoard((COLUMNS, ROWS), square, square * 6 / _CELLS, markers)
        self._detector = cv2.aruco.CharucoDetector(self._board)

    def find(self, image: np.ndarray) -> Sighting | None:
        """Finds its corners in an image. None unless enough are seen to fix its pose."""
        grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
        corners, ids, _, _ = self._detector.detectBoard(grey)
        if ids is None or len(ids) < _MIN_CORNERS:  # fewer could all be on one line
            return None
        points = np.asarray(self._board.getChessboardCorners(), float)[np.ravel(ids)]
        # Some versions of OpenCV give these corners half a pixel off; this finds them anew.
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 0.005)
        corners = np.reshape(corners, (-1, 1, 2))
        spacing = np.linalg.norm(corners - corners[:, 0], axis=2)
        reach = int(np.clip(spacing[spacing > 0].min() / _CELLS, 2, 6))  # short of the markers
        pixels = cv2.cornerSubPix(grey, corners, (reach, reach), (-1, -1), stop)
        return Sighting(points, pixels.reshape(-1, 2).astype(float))

    def pdf(self) -> bytes:
        """One page, drawn in millimetres."""
        image = self._board.generateImage((COLUMNS * _CELLS * 10, ROWS * _CELLS * 10))
        pattern = image[5::10, 5::10]
        cell = self.square * 1000 / _CELLS
        left = (_PRINTABLE[0] - pattern.shape[1] * cell) / 2
        top = (_PRINTABLE[1] + pattern.shape[0] * cell) / 2 + 4
        caption = (
            f"Print at actual size. The {COLUMNS} squares across should measure "
            f"{COLUMNS * self.square * 1000:g} mm: --square-mm {self.square * 1000:g}"
        )
        drawing = "\n".join(
            [
                f"{72 / 25.4:.6f} 0 0 {72 / 25.4:.6f} 0 0 cm",
                *(
                    f"{left + x * cell:.4f} {top - (y + 1) * cell:.4f} {cell:.4f} {cell:.4f} re"
                    for y, x in np.argwhere(pattern == 0)
                ),
                f"f BT /F 3.5 Tf 35 10 Td ({caption}) Tj ET",
            ]
        )
        return _pdf(drawing)


def _pdf(drawing: str) -> bytes:
    width, height = (f"{side * 72 / 25.4:.2f}" for side in _PAGE)
    objects = [
        "<</Type/Catalog/Pages 2 0 R/ViewerPreferences<</PrintScaling/None>>>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 {width} {height}]/Contents 4 0 R"
        "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(drawing)}>>\nstream\n{drawing}\nendstream",
    ]
    text = "%PDF-1.6\n"
    index = f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        index += f"{len(text):010} 00000 n \n"
        text += f"{number} 0 obj\n{content}\nendobj\n"
    trailer = f"trailer\n<</Size {len(objects) + 1}/Root 1 0 R>>\nstartxref\n{len(text)}\n%%EOF\n"
    return (text + index + trailer).encode()
