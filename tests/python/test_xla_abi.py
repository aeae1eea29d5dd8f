"""The extension's own declarations of XLA's interface, against the header of the installed JAX."""

import ctypes
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from backsweep import _core

EXTENSION = Path(__file__).parents[2] / "python" / "extension"

# Our struct, XLA's, and "ours=theirs" for each member that the handler uses.
STRUCTS = [
    ("xla_version", "Api_Version", "header.size=struct_size major=major_version"),
    ("xla_version", "Api_Version", "minor=minor_version"),
    ("xla_metadata", "Metadata", "version=api_version traits=traits"),
    ("xla_metadata_request", "Metadata_Extension", "extension.type=extension_base.type"),
    ("xla_metadata_request", "Metadata_Extension", "metadata=metadata"),
    ("xla_error_request", "Error_Create_Args", "message=message code=errc"),
    ("xla_stream_request", "Stream_Get_Args", "context=ctx stream=stream"),
    ("xla_api", "Api", "version=api_version create_error=XLA_FFI_Error_Create"),
    ("xla_api", "Api", "get_stream=XLA_FFI_Stream_Get"),
    ("xla_buffer", "Buffer", "type=dtype data=data ndim=rank shape=dims"),
    ("xla_buffers", "Args", "count=size buffers=args"),
    ("xla_buffers", "Rets", "count=size buffers=rets"),
    ("xla_string", "ByteSpan", "text=ptr length=len"),
    ("xla_scalar", "Scalar", "type=dtype value=value"),
    ("xla_attributes", "Attrs", "count=size kinds=types kinds[0]=types[0] names=names"),
    ("xla_attributes", "Attrs", "values=attrs"),
    ("xla_frame", "CallFrame", "header.extension=extension_start api=api context=ctx"),
    ("xla_frame", "CallFrame", "operands=args results=rets attributes=attrs"),
]
FACTS = [
    "XLA_MAJOR == XLA_FFI_API_MAJOR",
    "XLA_METADATA_EXTENSION == +XLA_FFI_Extension_Metadata",
    "XLA_CAPTURABLE == +XLA_FFI_HANDLER_TRAITS_COMMAND_BUFFER_COMPATIBLE",
    "XLA_SCALAR_ATTRIBUTE == +XLA_FFI_AttrType_SCALAR",
    "XLA_STRING_ATTRIBUTE == +XLA_FFI_AttrType_STRING",
    "XLA_INVALID_ARGUMENT == +XLA_FFI_Error_Code_INVALID_ARGUMENT",
    "XLA_FAILED_PRECONDITION == +XLA_FFI_Error_Code_FAILED_PRECONDITION",
    "sizeof(xla_error_request) >= XLA_FFI_Error_Create_Args_STRUCT_SIZE",
    "sizeof(xla_stream_request) >= XLA_FFI_Stream_Get_Args_STRUCT_SIZE",
]


def layout_facts():
    for ours, name, members in STRUCTS:
        theirs = f"XLA_FFI_{name}"
        for our_member, their_member in (pair.split("=") for pair in members.split()):
            yield f"sizeof((({ours} *)0)->{our_member}) == sizeof((({theirs} *)0)->{their_member})"
            if "[" not in our_member:
                yield f"offsetof({ours}, {our_member}) == offsetof({theirs}, {their_member})"


def test_our_declarations_match_the_header_of_jaxlib(jax):
    compiler = shlex.split(os.environ.get("CC", "cc"))
    if not shutil.which(compiler[0]):
        pytest.skip("needs a C compiler")
    lines = [
        '#include "xla_abi.h"',
        '#include "xla/ffi/api/c_api.h"',
        "#define X(name, number, tag) _Static_assert(XLA_FFI_DataType_##name == number, #name);",
        "XLA_TYPES(X)",
        *(f'_Static_assert({fact}, "{fact}");' for fact in [*FACTS, *layout_facts()]),
    ]
    includes = [f"-I{EXTENSION}", f"-I{jax.ffi.include_dir()}"]
    command = [*compiler, "-std=c11", "-fsyntax-only", *includes, "-xc", "-"]
    done = subprocess.run(command, input="\n".join(lines), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(("theirs", "expected"), [(None, 1), (2, 2), (999, 4)])
def test_the_handler_reports_a_version_that_xla_accepts(theirs, expected):
    """Up to JAX 0.8.0, XLA asks without saying its own."""
    word = ctypes.c_uint64
    metadata = (word * 6)()  # size; a version's size, extension, and major and minor; traits
    request = (word * 4)(32, 1, 0, ctypes.addressof(metadata))
    api = (word * 5)(40, 0, 24, 0, (theirs or 0) << 32)
    frame = (word * 3)(24, ctypes.addressof(request), ctypes.addressof(api) if theirs else 0)
    address_in = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    for capsule in _core.xla_handlers().values():
        metadata[3] = 0
        handler = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_void_p)(address_in(capsule, None))
        assert handler(frame) is None
        assert divmod(metadata[3], 2**32) == (expected, 0)
