"""Raised digits stay raised in plain text, where "10⁶" would otherwise read as 106."""

_PLAIN, _RAISED = "0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻"
_TABLE = str.maketrans(_PLAIN, _RAISED)


def raised(text: str) -> str:
    """Letters stay as they are, since "1st" reads well."""
    return text.translate(_TABLE)
