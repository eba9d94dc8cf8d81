"""The ways in which a plan can write a task, one module each.

To add one, subclass `shape.Shape`, give it a member of `shape.Kind`, and list it here.
"""

from plansync.plans.shapes.box import BoxShape
from plansync.plans.shapes.heading import HeadingShape
from plansync.plans.shapes.shape import Shape
from plansync.plans.shapes.status import StatusShape
from plansync.plans.shapes.table import TableShape
from plansync.plans.shapes.xml import XmlShape

SHAPES: list[Shape] = [
    BoxShape(),
    HeadingShape(),
    XmlShape(),
    TableShape(),
    StatusShape(),
]


def shape_of(kind: str) -> Shape:
    return next(shape for shape in SHAPES if shape.kind == kind)
