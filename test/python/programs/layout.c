// Preloaded into a Python and compiled with its headers. It prints the offsets by those, and then the reader's.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#include <stddef.h>
#define V PY_MINOR_VERSION
#if V >= 11
#include <internal/pycore_frame.h>
#endif
#if V >= 14
#include <internal/pycore_interpframe_structs.h>
#endif

void print_layout(uint32_t version, const void* runtime);

#define AT(type, field) printf("%zu ", offsetof(type, field));
#define NONE printf("0 ");

// clang-format off
__attribute__((constructor)) static void print_both(void) {
  printf("%d ", V);
  AT(_PyRuntimeState, _finalizing) AT(_PyRuntimeState, interpreters.head)
#if V < 12
  AT(_PyRuntimeState, gilstate.tstate_current)
#else
  NONE
#endif
  AT(PyInterpreterState, next)
#if V < 11
  AT(PyInterpreterState, tstate_head)
#else
  AT(PyInterpreterState, threads.head)
#endif
  AT(PyInterpreterState, gc.collecting)
  AT(PyThreadState, next) AT(PyThreadState, interp) AT(PyThreadState, thread_id)
#if V == 9
  AT(PyThreadState, frame) NONE NONE NONE NONE
#elif V == 10
  AT(PyThreadState, frame) AT(PyThreadState, cframe) NONE AT(CFrame, previous) NONE
#elif V == 11
  NONE AT(PyThreadState, cframe) NONE AT(_PyCFrame, previous) AT(_PyCFrame, current_frame)
#elif V == 12
  NONE AT(PyThreadState, cframe) AT(PyThreadState, _status) AT(_PyCFrame, previous) AT(_PyCFrame, current_frame)
#else
  AT(PyThreadState, current_frame) NONE AT(PyThreadState, _status) NONE NONE
#endif
#if V < 11
  AT(PyFrameObject, f_back) AT(PyFrameObject, f_code) AT(PyFrameObject, f_lasti)
#elif V < 13
  AT(_PyInterpreterFrame, previous) AT(_PyInterpreterFrame, f_code) AT(_PyInterpreterFrame, prev_instr)
#else
  AT(_PyInterpreterFrame, previous) AT(_PyInterpreterFrame, f_executable) AT(_PyInterpreterFrame, instr_ptr)
#endif
#if V == 9
  AT(PyFrameObject, f_executing)
#elif V == 10
  NONE
#elif V == 11
  AT(_PyInterpreterFrame, is_entry)
#else
  AT(_PyInterpreterFrame, owner)
#endif
#if V >= 14 && defined(Py_GIL_DISABLED)
  AT(_PyInterpreterFrame, tlbc_index)
#else
  NONE
#endif
  AT(PyCodeObject, co_filename)
#if V == 9
  AT(PyCodeObject, co_name) AT(PyCodeObject, co_firstlineno) AT(PyCodeObject, co_lnotab) NONE
#elif V == 10
  AT(PyCodeObject, co_name) AT(PyCodeObject, co_firstlineno) AT(PyCodeObject, co_linetable) NONE
#else
  AT(PyCodeObject, co_qualname) AT(PyCodeObject, co_firstlineno) AT(PyCodeObject, co_linetable)
  AT(PyCodeObject, co_code_adaptive)
#endif
#if V >= 14 && defined(Py_GIL_DISABLED)
  AT(PyCodeObject, co_tlbc)
#else
  NONE
#endif
  AT(PyObject, ob_type) AT(PyVarObject, ob_size) AT(PyBytesObject, ob_sval)
  AT(PyASCIIObject, length) AT(PyASCIIObject, state)
      // clang-format on
      const PyASCIIObject text = {.state.kind = 1};
  uint32_t state;
  memcpy(&state, &text.state, sizeof state);
  printf("%d %zu %zu \n", __builtin_ctz(state), sizeof(PyASCIIObject), sizeof(PyCompactUnicodeObject));
  print_layout(PY_VERSION_HEX, &_PyRuntime);
}
