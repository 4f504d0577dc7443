"""Any table to a matrix of numbers, with no use of labels.

`inputs` checks the table. `guessing` chooses one of the `readers` for each column, or `matrices`
does for a matrix of numbers. An `Encoding` holds the readers, and applies them to new rows.
"""

from .encoding import Encoding, NoUsableColumn, learn_encoding
from .inputs import Name, TableLike
from .readers import Role

NUMBER = Role.NUMBER
FLAG = Role.FLAG
VECTOR = Role.VECTOR

__all__ = [
    "FLAG",
    "NUMBER",
    "VECTOR",
    "Encoding",
    "Name",
    "NoUsableColumn",
    "Role",
    "TableLike",
    "learn_encoding",
]
