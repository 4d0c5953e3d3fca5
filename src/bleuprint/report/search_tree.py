"""An SVG picture of the trees that searches grew for one sentence: a row per step, a box per node."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from xml.etree.ElementTree import Element, SubElement, tostring

_ROW, _BOX_HEIGHT, _GAP, _MARGIN, _HEADER, _LETTER = 36, 21, 10, 24, 128, 7.4
_INK, _FAINT, _CHOSEN, _RECOVERED = "#1c2430", "#9aa5b1", "#1f5fbf", "#d9480f"
_GUIDED = "#2b8a3e"
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class Node:
    label: str
    step: int
    parent: int | None
    """An index into the panel's nodes, before this one."""
    chosen: bool
    """It lies on the path of the output."""
    recovered: bool
    guide: str | None = None
    """The name of a guide that favoured its token."""


@dataclass(frozen=True)
class Panel:
    title: str
    output: str
    nodes: Sequence[Node]


def draw(source: str, panels: Sequence[Panel]) -> str:
    nodes = [node for panel in panels for node in panel.nodes]
    steps = 1 + max(node.step for node in nodes)
    columns = max(sum(node.step == step for node in panel.nodes) for panel in panels for step in range(steps))
    column = max(_width(node.label) for node in nodes) + 2 * _GAP
    panel_width = max(columns * column, 360) + 2 * _MARGIN
    width, height = len(panels) * panel_width + _MARGIN, _HEADER + steps * _ROW + _MARGIN
    svg = Element("svg", xmlns="http://www.w3.org/2000/svg", viewBox=f"0 0 {width} {height}")
    svg.attrib |= {"width": str(width), "height": str(height), "font-family": "sans-serif", "font-size": "12"}
    SubElement(svg, "rect", width="100%", height="100%", fill="white")
    _line(svg, _MARGIN, 26, source, width - 2 * _MARGIN, _INK)
    _line(svg, _MARGIN, 46, "Blue: the output.", 120, _CHOSEN)
    _line(svg, _MARGIN + 120, 46, "Orange: passed over, then recovered.", 280, _RECOVERED)
    if guides := sorted({node.guide for node in nodes if node.guide}):
        _line(svg, _MARGIN + 400, 46, f"Green: favoured by the {' or the '.join(guides)}.", 340, _GUIDED)
    for step in range(1, steps):
        _text(svg, _MARGIN + 12, _HEADER + step * _ROW + 4, str(step), _FAINT).set("text-anchor", "end")
    for number, panel in enumerate(panels):
        left = 2 * _MARGIN + number * panel_width
        _text(svg, left, 78, panel.title, _INK).set("font-weight", "bold")
        _line(svg, left, 98, panel.output, panel_width - 2 * _MARGIN, _CHOSEN)
        _tree(svg, panel.nodes, left, column)
    return tostring(svg, encoding="unicode") + "\n"


def _tree(svg: Element, nodes: Sequence[Node], left: float, column: int) -> None:
    """Within a row, nodes follow their parents' order, which keeps edges from crossing."""
    places: dict[int, tuple[float, float]] = {}
    for step in sorted({node.step for node in nodes}):
        row = [index for index, node in enumerate(nodes) if node.step == step]
        row.sort(key=lambda index: places.get(nodes[index].parent or 0, (0, 0))[0])
        places |= {
            index: (left + (slot + 0.5) * column, _HEADER + step * _ROW) for slot, index in enumerate(row)
        }
    edges, boxes = SubElement(svg, "g", fill="none"), SubElement(svg, "g")
    for index, node in enumerate(nodes):
        x, y = places[index]
        colour = _RECOVERED if node.recovered else _CHOSEN if node.chosen else _FAINT
        style = {"stroke": colour, "stroke-width": "2" if node.chosen or node.recovered else "1"}
        if node.parent is not None:
            parent_x, parent_y = places[node.parent]
            top, bottom = parent_y + _BOX_HEIGHT / 2, y - _BOX_HEIGHT / 2
            # An edge over several rows runs down the gap between two columns.
            lane = x - column / 2
            route = f"L{lane},{top + 10} V{bottom - 10} " if node.recovered else ""
            SubElement(edges, "path", style, d=f"M{parent_x},{top} {route}L{x},{bottom}")
        corner = {"x": str(x - (column - _GAP) / 2), "y": str(y - _BOX_HEIGHT / 2)}
        size = {"width": str(column - _GAP), "height": str(_BOX_HEIGHT), "rx": "4"}
        SubElement(boxes, "rect", style | corner | size, fill="#dbe8fb" if node.chosen else "white")
        label = _text(boxes, x, y + 4, node.label, _GUIDED if node.guide else _INK)
        label.attrib |= {"text-anchor": "middle"} | ({"font-weight": "bold"} if node.guide else {})


def _line(svg: Element, x: float, y: float, text: str, room: float, colour: str) -> None:
    """Text in a smaller size if it would not fit."""
    _text(svg, x, y, text, colour).set("font-size", f"{min(13, 13 * room / max(_width(text), 1)):.1f}")


def _text(parent: Element, x: float, y: float, text: str, colour: str) -> Element:
    element = SubElement(parent, "text", x=str(x), y=str(y), fill=colour)
    element.text = _NOT_XML.sub("\ufffd", text)
    return element


def _width(text: str) -> int:
    return round(_LETTER * sum(1.8 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text))
