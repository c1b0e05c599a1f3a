"""A program as a circuit diagram in SVG.

Lines and text take the colour of the text around them, and boxes are only tinted. So one picture
serves on light and dark backgrounds, and in print.
"""

from collections import defaultdict
from collections.abc import Iterator
from html import escape
from textwrap import wrap
from typing import NamedTuple

from qkern.circuits.formulas import formulas
from qkern.circuits.gates import GATES
from qkern.circuits.program import Instruction, Program

_MOST_QUBITS = 12
_MOST_LINES = 18  # wires in all, where a deep circuit continues below itself

# Lengths, in pixels.
_WIDTH = 720
_LEAST_WIDTH = 360  # room for the notes
_MARGIN = 36  # room for the qubits' names
_PITCH = 42  # between wires
_BOX = 32  # height, and least width
_GAP = 10  # between columns
_BETWEEN_BANDS = 18
_NAME_SIZE, _ANGLE_SIZE = 12, 11
_CHARACTER = 0.61  # a monospaced character's width, as a share of the font's size
_LINE_HEIGHT = 15

_FEATURE_TINT, _WEIGHT_TINT, _FIXED_TINT = "#2f8fd8", "#e08a1e", "#8c8c8c"
_NAMES = {"exchange": "XX+YY+ZZ"}
#: The signs on the two qubits of each gate that is not drawn as a box.
_SIGNS = {"cx": ("dot", "target"), "cz": ("dot", "dot"), "swap": ("cross", "cross")}


class _Mark(NamedTuple):
    name: str
    qubits: tuple[int, ...]
    angle: str = ""
    tint: str = _FIXED_TINT
    signs: tuple[str, ...] = ()
    is_tall: bool = False  # one box over all its qubits

    def width(self, with_angle: bool = True) -> int:
        if self.signs:
            return 18
        angle = len(self.angle) * _ANGLE_SIZE if with_angle else 0
        return max(_BOX, round(_CHARACTER * max(len(self.name) * _NAME_SIZE, angle)) + 12)


#: Gates that are drawn one above another, and a run of such columns across the picture.
_Column = list[_Mark]
_Band = list[_Column]


def as_svg(program: Program) -> str:
    """Draw a program as an ``<svg>`` element, which needs no style sheet, script or other file.

    The picture is at most 720 pixels wide and under 1,000 high. A deep circuit continues below
    itself, and a note at the foot says what did not fit.

    Examples
    --------
    >>> import qkern as qk
    >>> picture = as_svg(qk.FidelityKernel(qk.IQP(bandwidth=0.25)).program(2))
    >>> picture.startswith("<svg"), ">0.5 x1<" in picture
    (True, True)
    """
    n_wires = min(program.n_qubits, _MOST_QUBITS)
    bands = _bands(program, n_wires)
    if n_wires > (reached := _wires_reached(program, bands)) > 0:
        n_wires, bands = reached, _bands(program, reached)
    width = max(_LEAST_WIDTH, *(_MARGIN + _length(band) for band in bands))
    shapes, top = list[str](), 0
    for band in bands:
        shapes += _draw_band(band, n_wires, top)
        top += n_wires * _PITCH + _BETWEEN_BANDS
    marks = [mark for band in bands for column in band for mark in column]
    for note in _notes(program, marks, n_wires, len(bands)):
        for line in wrap(note, int(width / (_CHARACTER * _ANGLE_SIZE))):
            shapes.append(_text(line, 0, top, _ANGLE_SIZE, anchor="start"))
            top += _LINE_HEIGHT
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {top}" width="{width}" '
        f'height="{top}" style="max-width: 100%; height: auto" role="img" '
        f'aria-label="The diagram of a {program.n_qubits}-qubit circuit" fill="none" '
        'stroke="currentColor" font-family="Menlo, Consolas, \'DejaVu Sans Mono\', monospace">'
        f"{''.join(shapes)}</svg>"
    )


def _bands(program: Program, n_wires: int) -> list[_Band]:
    most = min(4, _MOST_LINES // n_wires)
    return _into_bands(_columns(program, n_wires, most * _WIDTH // _GAP))[:most]


def _wires_reached(program: Program, bands: list[_Band]) -> int:
    """How many wires to keep, so that no qubit looks unentangled only because the picture ends."""
    pairs = [mark.qubits for band in bands for column in band for mark in column if mark.qubits[1:]]
    shown = max(map(max, pairs), default=-1)
    has_more = any(
        len(gate.qubits) > 1 and max(gate.qubits) > shown for gate in program.instructions
    )
    return shown + 1 if has_more else program.n_qubits


def _columns(program: Program, n_wires: int, most: int) -> list[_Column]:
    """Each gate on the wires that are drawn, in the first column where it overlaps no other."""
    if program.amplitudes:
        qubits = tuple(range(n_wires))
        return [[_Mark("Amplitudes", qubits, "x, normalised", _FEATURE_TINT, is_tall=True)]]
    placed = defaultdict[int, list[Instruction]](list)
    first_free = [0] * n_wires
    for gate in program.instructions:
        low, high = min(gate.qubits), max(gate.qubits)
        if high < n_wires:
            column = max(first_free[low : high + 1])
            for wire in range(low, high + 1):
                first_free[wire] = column + 1
            if column < most:
                placed[column].append(gate)
    angles = formulas(program.graph, (gate.node for gates in placed.values() for gate in gates))
    has_feature = program.graph.depends_on("feature")

    def mark(gate: Instruction) -> _Mark:
        name = _NAMES.get(gate.name, gate.name.upper())
        if GATES[gate.name].angle is not None:
            return _Mark(name, gate.qubits, signs=_SIGNS.get(gate.name, ()))
        if has_feature[gate.node]:
            tint = _FEATURE_TINT
        else:
            tint = _WEIGHT_TINT if program.trainable_nodes[gate.node] else _FIXED_TINT
        are_neighbours = max(gate.qubits) - min(gate.qubits) == 1
        return _Mark(name, gate.qubits, angles[gate.node], tint, is_tall=are_neighbours)

    return [list(map(mark, placed[column])) for column in range(len(placed))]


def _column_width(column: _Column) -> int:
    return max(mark.width() for mark in column)


def _length(band: _Band) -> int:
    return _GAP + sum(_column_width(column) + _GAP for column in band)


def _into_bands(columns: list[_Column]) -> list[_Band]:
    bands: list[_Band] = [[]]
    for column in columns:
        if _MARGIN + _length([*bands[-1], column]) > _WIDTH:
            bands.append([])
        bands[-1].append(column)
    return bands


def _draw_band(band: _Band, n_wires: int, top: int) -> Iterator[str]:
    heights = [top + _PITCH * wire + _PITCH // 2 for wire in range(n_wires)]
    # A wire is drawn in pieces between its boxes, so that no box needs to hide it.
    wires = [f"M{_MARGIN} {y}" for y in heights]
    left = _MARGIN + _GAP
    for column in band:
        x = left + _column_width(column) / 2
        for mark in column:
            if mark.signs:
                yield from _draw_signs(mark, x, heights)
                continue
            yield from _draw_boxes(mark, x, heights)
            for qubit in mark.qubits:
                half = _box_width(mark, qubit) / 2
                wires[qubit] += f"H{x - half:g}M{x + half:g} {heights[qubit]}"
        left += _column_width(column) + _GAP
    for wire, y in enumerate(heights):
        yield _text(f"q{wire}", _MARGIN - 6, y + 4, _NAME_SIZE, anchor="end")
        yield f'<path d="{wires[wire]}H{left}" stroke-opacity="0.55"/>'


def _box_width(mark: _Mark, qubit: int) -> int:
    """A gate on distant qubits has a box on each. Only the upper one shows the angle."""
    return mark.width(with_angle=mark.is_tall or qubit == min(mark.qubits))


def _draw_boxes(mark: _Mark, x: float, heights: list[int]) -> Iterator[str]:
    low, high = min(mark.qubits), max(mark.qubits)
    upper, lower = heights[low], heights[high]
    if mark.is_tall or low == high:
        yield from _box(mark, x, upper, lower)
        return
    yield from _box(mark, x, upper, upper)
    yield f'<path d="M{x:g} {upper + _BOX // 2}V{lower - _BOX // 2}" stroke="{mark.tint}"/>'
    yield from _box(mark._replace(angle=""), x, lower, lower)


def _box(mark: _Mark, x: float, upper: int, lower: int) -> Iterator[str]:
    """A labelled box over the wires at the heights from ``upper`` to ``lower``."""
    yield (
        f'<rect x="{x - mark.width() / 2:g}" y="{upper - _BOX // 2}" width="{mark.width()}" '
        f'height="{lower - upper + _BOX}" rx="3" fill="{mark.tint}" fill-opacity="0.2" '
        f'stroke="{mark.tint}"/>'
    )
    middle = (upper + lower) // 2
    if mark.angle:
        yield _text(mark.name, x, middle - 3, _NAME_SIZE)
        yield _text(mark.angle, x, middle + 11, _ANGLE_SIZE)
    else:
        yield _text(mark.name, x, middle + 4, _NAME_SIZE)


def _draw_signs(mark: _Mark, x: float, heights: list[int]) -> Iterator[str]:
    first, second = (heights[qubit] for qubit in mark.qubits)
    yield f'<path d="M{x:g} {first}V{second}"/>'
    for sign, y in zip(mark.signs, (first, second), strict=True):
        if sign == "dot":
            yield f'<circle cx="{x:g}" cy="{y}" r="3.5" fill="currentColor"/>'
        elif sign == "target":
            yield f'<circle cx="{x:g}" cy="{y}" r="8"/><path d="M{x:g} {y - 8}v16m-8 -8h16"/>'
        else:
            yield f'<path d="M{x - 5:g} {y - 5}l10 10m0 -10l-10 10"/>'


def _text(content: str, x: float, y: int, size: int, anchor: str = "middle") -> str:
    return (
        f'<text x="{x:g}" y="{y}" font-size="{size}" text-anchor="{anchor}" fill="currentColor" '
        f'stroke="none">{escape(content)}</text>'
    )


def _notes(program: Program, marks: list[_Mark], n_wires: int, n_bands: int) -> Iterator[str]:
    """What the symbols mean, and what was left out."""
    angles = " ".join(mark.angle for mark in marks)
    key = ["x0, x1 ... are a row's features."]
    if "w" in angles:
        key.append("w0, w1 ... are trainable weights.")
    if "f(" in angles:
        key.append("f(...) stands for a longer formula.")
    if n_bands > 1:
        key.append("Each block of wires continues the one above it.")
    yield " ".join(key)
    left_out = []
    if program.n_qubits > n_wires:
        left_out.append(f"Only the first {n_wires} of the {program.n_qubits:,} qubits are drawn.")
    if len(marks) < (n_gates := len(program.instructions)):
        left_out.append(
            f"To fit, the diagram leaves out {n_gates - len(marks):,} of the {n_gates:,} gates."
        )
    yield " ".join(left_out)
