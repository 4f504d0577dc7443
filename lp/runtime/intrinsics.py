"""Numba intrinsics: functions that write a kernel's instructions while it is compiled.

An intrinsic takes the Numba types of its arguments. It returns its signature, and a function
`emit` that writes the instructions for the arguments' values.
"""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numba.extending
from llvmlite import ir
from numba import types

if TYPE_CHECKING:  # only named here, so that lp still imports if Numba moves them
    from numba.core import base, typing
    from numba.core.typing import templates

type Typing = typing.Context
type Context = base.BaseContext
type Signature = templates.Signature
type Values = Sequence[ir.Value]
type Emit = Callable[[Context, ir.IRBuilder, Signature, Values], ir.Value | None]
type Lowering = tuple[Signature, Emit]
type Compiled = Callable[..., Any]
"""What Numba returns takes other arguments than the function that it was given."""


def intrinsic(definition: Callable[..., Lowering | None]) -> Compiled:
    return numba.extending.intrinsic(definition)


def data_of(context: Context, builder: ir.IRBuilder, kind: types.Type, array: ir.Value) -> ir.Value:
    """The pointer to an array's first element."""
    return context.make_array(kind)(context, builder, array).data
