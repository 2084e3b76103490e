"""Runs the wrapper up to the line, and sees it raise, leave its storage, or change the layout of its `out=`."""

from typing import Any

import torch

from tritonlint.rules.repro.runtime.tracing import TracedWrapper, bytes_reached
from tritonlint.rules.repro.runtime.verdicts import CannotRun, Verification, gist
from tritonlint.rules.repro.runtime.wrappers import RunEnded


def check_layout(text: str, lines: list[int]) -> Verification:
    wrapper, seen = TracedWrapper(text, lines[:1]), dict[str, Any]()

    def checked(make_view: Any) -> Any:
        def view(*arguments: Any) -> torch.Tensor:
            made: torch.Tensor = make_view(*arguments)
            reached, size = bytes_reached(made), made.untyped_storage().nbytes()
            if "layouts" in seen and reached and not 0 <= reached.start <= reached.stop <= size:
                raise RunEnded("confirmed", f"the view reaches byte {reached.stop - 1} of a storage of {size} bytes")
            return made

        return view

    def asserted(*arguments: Any) -> None:
        """Ends the run before a handler in the wrapper can catch the error."""
        try:
            torch._C._dynamo.guards.assert_size_stride(*arguments)
        except AssertionError as error:
            if "layouts" not in seen:
                raise
            raise RunEnded("confirmed", f"running the wrapper raises at this line: {gist(error)}") from None

    def before(named: dict[str, torch.Tensor], _: object) -> None:
        seen["layouts"] = [(name, tensor, tuple(tensor.shape)) for name, tensor in named.items()]

    def after(*_: object) -> None:
        for name, tensor, shape in seen["layouts"]:
            if tuple(tensor.shape) != shape:
                raise RunEnded(
                    "confirmed", f"the call changes the shape of {name} from {shape} to {tuple(tensor.shape)}"
                )
        raise RunEnded("not-reproduced", "the line runs, and its tensors keep their layouts")

    for name in vars(wrapper.module).keys() & {"reinterpret_tensor", "alloc_from_pool"}:
        setattr(wrapper.module, name, checked(getattr(wrapper.module, name)))
    vars(wrapper.module)["assert_size_stride"] = asserted
    try:
        wrapper.run({("before", lines[0]): before, ("after", lines[0]): after})
    except RunEnded as end:
        return end.args[0], end.args[1]
    except (AssertionError, RuntimeError) as error:
        if "layouts" not in seen:
            raise
        return "confirmed", f"running the wrapper raises at this line: {gist(error)}"
    if "layouts" not in seen:
        raise CannotRun("the example inputs do not reach this line")
    return "not-reproduced", "the line runs, and its views stay within their storages"
