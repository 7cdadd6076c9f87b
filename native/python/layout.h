// Where one build of CPython keeps what a stack is made of: offsets in its structures, in bytes.
#pragma once
#include <array>
#include <cstdint>
#include <optional>

namespace rhpc::python {

struct Layout {
  using Offset = uint32_t;

  int minor;  // of 3.MINOR

  // _PyRuntimeState. Before 3.12, the thread state that holds the GIL.
  struct {
    Offset finalizing, interpreters, gil_holder;
  } runtime;

  // PyInterpreterState
  struct {
    Offset next, threads, collecting;
  } interpreter;

  // PyThreadState. `frame` is not in 3.11 and 3.12, `c_frame` only in 3.10 to 3.12, `status` from 3.12.
  struct {
    Offset next, interpreter, pthread, frame, c_frame, status;
  } thread;

  // What the evaluation loop keeps on the C stack in 3.10 to 3.12. `frame` is there from 3.11.
  struct {
    Offset previous, frame;
  } c_frame;

  // PyFrameObject, and from 3.11 _PyInterpreterFrame. `mark` is a byte: f_executing in 3.9, is_entry in 3.11, and from
  // 3.12 the owner. `copy` says which thread's copy of the bytecode runs, in free-threaded builds from 3.14.
  struct {
    Offset previous, code, instruction, mark, copy;
  } frame;

  // PyCodeObject. The bytecode lies inside it from 3.11.
  struct {
    Offset file, name, first_line, lines, bytecode, copies;
  } code;

  struct {
    Offset type, bytes_size, bytes_data;
  } object;

  // PyASCIIObject. `kind_bit` is where the bit fields kind, compact and ascii start in `state`.
  struct {
    Offset length, state, kind_bit, ascii_data, other_data;
  } text;
};

// The words that _PyRuntime starts with from 3.13: _Py_DebugOffsets.
using DebugOffsets = std::array<uint64_t, 96>;

// `version` is as PY_VERSION_HEX. Nothing for a version that is unknown, or offsets that make no sense.
std::optional<Layout> LayoutOf(uint32_t version, const DebugOffsets& debug_offsets);

}  // namespace rhpc::python
