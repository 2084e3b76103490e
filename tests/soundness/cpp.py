"""Writes a generated program as the C++ wrapper that does the same, in the form of `cpp_wrapper=True`."""

import ast
import re

_STREAM_GUARD = "_aoti_current_stream_guard"
_CHECK = "AOTI_TORCH_ERROR_CODE_CHECK"
BLOCK = 4  # a C++ wrapper has its block sizes compiled in


def as_cpp(case):
    writer = _Writer(case.call())
    launchers = [_launcher(name, definition, hint) for name, (definition, hint) in case.definitions.items()]
    entry = "void inductor_entry_impl(AtenTensorHandle* input_handles, AtenTensorHandle* output_handles) {"
    source = "\n".join([*launchers, entry, *(f"    {line}" for line in writer.lines), "}"])
    kernels = "\n".join(case.kernels)
    return f"r\"\"\"\n{kernels}\"\"\"\nimport torch\ncpp_wrapper_src = (\nr'''\n{source}\n'''\n)\n{case.benchmark()}"


def _launcher(name, definition, hint):
    *parameters, _ = re.findall(r"(\w+)[,:]", definition.partition("\n")[0])
    pointers = [parameter for parameter in parameters if "ptr" in parameter]
    declared = [f"const {at}_type_& {at}" if at in pointers else f"int64_t {at}" for at in parameters]
    block = min(BLOCK, hint)
    body = [f"uint32_t grid_0 = ((xnumel + ({block} - 1)) / ({block}));", "if (grid_0 == 0) return;"]
    for number, parameter in enumerate(parameters):
        address = f"CUdeviceptr var_{number} = reinterpret_cast<CUdeviceptr>({parameter}.data_ptr());"
        body.append(address if parameter in pointers else f"int32_t var_{number} = {parameter};")
    body.append(f"void* kernel_args_[] = {{{', '.join(f'&var_{number}' for number in range(len(parameters)))}}};")
    body.append(f"launchKernel({name}, grid_0, 1, 1, 4, 0, kernel_args_, stream_);")
    template = f"template <{', '.join(f'typename {pointer}_type_' for pointer in pointers)}>"
    head = f"static inline void call_{name}({', '.join(declared)}, cudaStream_t stream_){{"
    return "\n".join([template, head, *(f"    {line}" for line in body), "}"])


def _stream(number):
    return f"_aoti_aux_stream_cache.get({number}, 0, stream0)" if int(number) else "stream0"


def _event(number):
    return f"_aoti_event_cache.get({number}, 0)"


class _Writer:
    def __init__(self, python):
        self._source, self._names, self._stream = python.split("\n"), 0, 0
        self.lines = ["cudaStream_t stream0;", f"{_CHECK}(aoti_torch_get_current_cuda_stream(0, (void**)&stream0));"]
        self.lines += [f"std::unique_ptr<AOTICudaStreamGuard> {_STREAM_GUARD};"]
        self._has_size = "s0 = arg0_1" in python
        self._block(ast.parse(python).body[0].body)

    def _fresh(self, prefix):
        self._names += 1
        return f"{prefix}_{self._names}"

    def _array(self, sizes):
        name = self._fresh("int_array")
        self.lines.append(f"const int64_t {name}[] = {{{', '.join(map(ast.unparse, sizes.elts))}}};")
        return name

    def _layout(self, shape, strides):
        return f"{len(shape.elts)}, {self._array(shape)}, {self._array(strides)}"

    def _tensor(self, node):
        if not isinstance(node, ast.Call):
            return ast.unparse(node)
        base, shape, strides, offset = node.args
        view = f"reinterpret_tensor_wrapper({base.id}, {self._layout(shape, strides)}, {ast.unparse(offset)})"
        return f"wrap_with_raii_handle_if_needed({view})"

    def _owned(self, name, function, arguments):
        self.lines += [f"AtenTensorHandle {name}_handle;", f"{_CHECK}({function}({arguments}, &{name}_handle));"]
        self.lines += [f"RAIIAtenTensorHandle {name}({name}_handle);"]

    def _block(self, statements):
        moved = None
        for statement, following in zip(statements, [*statements[1:], None], strict=True):
            if isinstance(following, ast.Delete) and following.lineno == statement.lineno:
                self._move(statement)
                moved = following
            elif statement is not moved:
                self._statement(statement)

    def _move(self, assignment):
        name, old = assignment.targets[0].id, assignment.value.id
        comment = "  // reuse" if "# reuse" in self._source[assignment.lineno - 1] else ""
        if name.startswith("out"):
            self.lines.append(f"output_handles[{name[3:]}] = {old}.release();")
        else:
            self.lines.append(f"auto {name} = std::move({old});{comment}")

    def _statement(self, statement):
        match statement:
            case ast.Assign(targets=[ast.Tuple(elts=names)]):
                self._inputs([name.id for name in names])
            case ast.Assign(targets=[ast.Name(id=name)]) if not name.startswith("stream"):
                self._assignment(name, statement.value)
            case ast.Expr(value=call):
                self._call(ast.unparse(call.func).removesuffix(".default"), call)
            case ast.Delete():
                self.lines += [f"{name.id}.reset();" for name in statement.targets]
            case ast.With(items=[item]):
                self._with(ast.unparse(item.context_expr), statement.body)
            case ast.If():
                flag = self._fresh("flag")
                self.lines += [f"bool {flag};", f"{_CHECK}(aoti_torch_item_bool(arg2_1, &{flag}));"]
                self._braced(f"if ({'!' * isinstance(statement.test, ast.UnaryOp)}{flag})", statement.body)
                if statement.orelse:
                    self._braced("else", statement.orelse)
            case ast.While():
                self._braced("while (1)", statement.body)
            case ast.Break():
                self.lines.append("break;")
            case ast.Return(value=ast.Tuple(elts=names)):
                kept = [(at, name.id) for at, name in enumerate(names) if not name.id.startswith("out")]
                self.lines += [f"output_handles[{at}] = {name}.release();" for at, name in kept]

    def _braced(self, head, statements):
        self.lines.append(f"{head} {{")
        self._block(statements)
        self.lines.append("}")

    def _inputs(self, names):
        self.lines.append(f"auto inputs = steal_from_raw_handles_to_raii_handles(input_handles, {len(names)});")
        for at, name in enumerate(names):
            if self._has_size and name == "arg0_1":
                self.lines += [f"int64_t {name};", f"{_CHECK}(aoti_torch_item_int64(inputs[{at}], &{name}));"]
            else:
                self.lines.append(f"auto {name} = std::move(inputs[{at}]);")

    def _with(self, entered, body):
        if "DeviceGuard" in entered:
            self.lines.append("AOTICudaGuard device_guard(0);")
            return self._block(body)
        self._stream = entered.removeprefix("stream")
        self.lines.append(f"{_STREAM_GUARD} = std::make_unique<AOTICudaStreamGuard>({_stream(self._stream)}, 0);")
        self._block(body)
        self._stream = 0
        self.lines.append(f"{_STREAM_GUARD}.reset();")

    def _assignment(self, name, value):
        function = ast.unparse(value.func) if isinstance(value, ast.Call) else ""
        if name == "s0":
            self.lines.append("int64_t s0 = arg0_1;")
        elif not function:
            self._owned(name, "aoti_torch_new_tensor_handle", value.id)
        elif function == "reinterpret_tensor":
            self.lines.append(f"auto {name} = {self._tensor(value)};")
        elif function == "empty_strided_cuda":
            shape, strides, dtype = value.args
            options = f"cached_torch_dtype_{dtype.attr}, cached_torch_device_type_cuda, 0"
            self._owned(name, "aoti_torch_empty_strided", f"{self._layout(shape, strides)}, {options}")
        elif "cumsum" in function:
            self._owned(name, "aoti_torch_cuda_cumsum", f"{value.args[0].id}, 0L, nullptr")
        else:
            self._owned(name, "aoti_torch_cuda_reshape", f"{value.args[0].id}, {self._array(value.args[1])}, 1")

    def _call(self, function, call):
        name, given = function.rpartition(".")[2], [ast.unparse(argument) for argument in call.args]
        if name == "run":
            self.lines.append(f"call_{function.removesuffix('.run')}({', '.join(given)}, {_stream(self._stream)});")
        elif name == "assert_size_stride":
            shape, strides = (f"{{{', '.join(map(ast.unparse, sizes.elts))}}}" for sizes in call.args[1:])
            self.lines.append(f'assert_size_stride({given[0]}, {shape}, {strides}, "input");')
        elif name == "zero_":
            self.lines.append(f"{_CHECK}(aoti_torch_zero_({call.func.value.id}));")
        elif name == "mm":
            operands = ", ".join(map(self._tensor, [call.keywords[0].value, *call.args]))
            self.lines.append(f"{_CHECK}(aoti_torch_cuda_mm_out({operands}));")
        elif "_c10d_functional" in function:
            # The result is one more handle to the operand, which goes at once.
            arguments = ", ".join(given).replace("'", '"')
            self.lines.append("{")
            self._owned(self._fresh("result"), f"aoti_torch_cpu__c10d_functional_{name}", arguments)
            self.lines.append("}")
        elif "streams" in function:
            self.lines += self._stream_call(name, *given)
        else:
            assert name in ("clear", "set_device"), function

    def _stream_call(self, name, first, second="0"):
        match name:
            case "record_event":
                return [f"cudaEventRecord({_event(first)}, {_stream(second)});"]
            case "wait_event":
                return [f"cudaStreamWaitEvent({_stream(second)}, {_event(first)}, 0);"]
            case "wait_stream":
                return self._stream_call("record_event", 9, second) + self._stream_call("wait_event", 9, first)
            case "synchronize_event":
                return [f"cudaEventSynchronize({_event(first)});"]
            case "synchronize_stream":
                return [f"cudaStreamSynchronize({_stream(first)});"]
            case "synchronize_device":
                return ["cudaDeviceSynchronize();"]
        stack = self._fresh("dispatch_vars")
        packed = f"std::array<StableIValue, 2> {stack}{{from({first}), from({second})}};"
        return [packed, f'{_CHECK}(aoti_torch_call_dispatcher("streams::record_stream", "", {stack}.data()));']
