"""From a NumPy formula to a native vector loop.

`trace` calls the formula on stand-in arrays, which write each whole-array step on a tape. That is
cheap, and gives a `Record`. `compiled` replays a record on arrays of scalar instructions, and has
LLVM make a loop of those that the result needs.
"""

from treefold.tracing.compiling import Compiled, compiled
from treefold.tracing.stand_in import trace
from treefold.tracing.steps import Record
from treefold.tracing.tape import Untraceable

__all__ = ["Compiled", "Record", "Untraceable", "compiled", "trace"]
