// Nothing of the interpreter is called, and neither is dlsym: the library may be half loaded, and the loader busy.
#include "python/interpreter.h"

#include <gnu/libc-version.h>
#include <pthread.h>

#include <atomic>
#include <memory>

#include "base/allocation.h"
#include "base/fork_safe_mutex.h"
#include "process/loaded_object.h"
#include "process/modules.h"
#include "process/tasks.h"
#include "process/text.h"
#include "recorder/info.h"
#include "stacks/memory.h"

namespace rhpc::python {
namespace {

std::atomic<const Interpreter*> found{nullptr};
uint64_t searched_at = 0;

// The first definition in the loader's order, which is the one that the interpreter itself uses.
uintptr_t FindSymbol(const char* name) {
  void* address = nullptr;
  AnyObject([&](const LoadedObject& object) { return (address = object.Definition(name)) != nullptr; });
  return reinterpret_cast<uintptr_t>(address);
}

// Before 3.11 no variable holds the version, so it is told by a function that came with it.
std::pair<uint32_t, std::string> FindVersion() {
  if (const uintptr_t variable = FindSymbol("Py_Version")) {
    uint32_t version = 0;
    if (ReadMemory(variable, &version, sizeof version) != sizeof version) return {0, "3.11 or newer"};
    const auto part = [&](int shift) { return std::to_string(version >> shift & 255); };
    return {version, part(24) + "." + part(16) + "." + part(8)};
  }
  if (FindSymbol("Py_NewRef")) return {0x030A00F0, "3.10"};
  if (FindSymbol("PyFrame_GetCode")) return {0x030900F0, "3.9"};
  return {0, "3.8 or older"};
}

// In glibc's record of a thread, to which a pthread_t points, the kernel's id follows the two links of a list.
uintptr_t FindThreadIdInPthread() {
  uintptr_t words[128] = {};
  ReadMemory(pthread_self(), words, sizeof words);
  const auto id = static_cast<uint32_t>(ThreadId());
  for (size_t i = 2; i < std::size(words); i++) {
    if (static_cast<uint32_t>(words[i]) == id && words[i - 1] > 4096 && words[i - 2] > 4096) return i * sizeof *words;
  }
  return 0;
}

std::unique_ptr<Interpreter> Search() {
  const uintptr_t loop = FindSymbol("_PyEval_EvalFrameDefault");
  if (!loop) return nullptr;
  auto python = std::make_unique<Interpreter>();
  python->evaluation_loop = loop;
  const std::vector<Module> modules = LoadedModules();
  for (const Module& module : modules) {
    const AddressRange range{module.begin, module.end};
    const bool is_program = &module == &modules.front();
    if (range.Contains(reinterpret_cast<uintptr_t>(gnu_get_libc_version()))) python->c_library = range;
    if (is_program && BaseName(module.path).find("python") != std::string_view::npos) python->program = range;
    if (!range.Contains(loop)) continue;
    if (!is_program) python->library = module.path;
    if (StartsWith(BaseName(module.path), is_program ? "python" : "libpython")) python->own_code = range;
  }
  bool has_all = (python->thread_id_in_pthread = FindThreadIdInPthread());
  for (const auto& [address, name] : {std::pair{&python->runtime, "_PyRuntime"},
                                      {&python->code_type, "PyCode_Type"},
                                      {&python->text_type, "PyUnicode_Type"},
                                      {&python->bytes_type, "PyBytes_Type"},
                                      {&python->this_threads_state, "PyGILState_GetThisThreadState"}}) {
    has_all &= (*address = FindSymbol(name)) != 0;
  }
  const auto [version, version_text] = FindVersion();
  python->version = version_text;
  DebugOffsets debug_offsets{};
  has_all &= ReadMemory(python->runtime, debug_offsets.data(), sizeof debug_offsets) > 0;
  // A build with Py_TRACE_REFS has other offsets.
  if (has_all && (version >= 0x030D0000 || !FindSymbol("_Py_ForgetReference"))) {
    python->layout = LayoutOf(version, debug_offsets);
  }
  return python;
}

}  // namespace

bool Interpreter::HasStarted() const {
  if (!layout) return program.end != 0;
  uintptr_t first = 0;
  ReadMemory(runtime + layout->runtime.interpreters, &first, sizeof first);
  return first != 0;
}

void Describe(const Interpreter& python) {
  SetInfo("python",
          JsonObject().AddUnlessEmpty("version", python.version).Add("read", python.layout.has_value()).json());
}

const Interpreter* FindInterpreter() {
  if (const Interpreter* known = found.load(std::memory_order_acquire)) return known;
  // A child would inherit the loader's lock, and nobody to release it.
  const std::lock_guard guard(ForkSafeMutex<Interpreter>());
  const uint64_t changes = ModuleChanges();
  if (found || changes == searched_at) return found;
  IfMemoryAllows([&] {
    found = Search().release();
    searched_at = changes;
  });
  return found;
}

}  // namespace rhpc::python
