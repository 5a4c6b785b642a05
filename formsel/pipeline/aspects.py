"""Describes the side of a joint model's response that its figures are about."""

from typing import Any

from formsel.families.cox import Cox
from formsel.families.joint import Classes
from formsel.families.ordinal import Ordinal
from formsel.formula.syntax import Node, label_in, names_in
from formsel.pipeline.model import Model
from formsel.pipeline.spells import Spell
from formsel.results.aspects import Aspect


def aspect_of(model: Model) -> Aspect | None:
    family = model.family
    if isinstance(family, Cox):
        spell = Spell.of(model.response)
        status = "" if spell.status is None else label_in(spell.status)
        return Aspect("survival", status, (), _column(spell.stop), family.horizon or 0, family.unit)
    if isinstance(family, Classes):
        kind = "top" if isinstance(family, Ordinal) else "class"
        return Aspect(kind, _column(model.response), family.classes)
    return None


def _column(node: Node) -> str:
    return names[0] if len(names := names_in(node)) == 1 else label_in(node)


def side_options(model: Model) -> dict[str, Any]:
    """Gives the options under which another table's figures are about the same side."""
    if not model.family.is_joint:
        return {}
    return {"event": model.event, **model.family.parameters}
