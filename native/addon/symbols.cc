// C++ names, with the demangler that the library uses for kernels.
#include "addon/addon.h"
#include "base/kernel_names.h"

namespace rhpc {

void ExportSymbols(Napi::Object exports) {
  exports.Set("demangle", Napi::Function::New(exports.Env(), [](const Napi::CallbackInfo& call) {
                return Napi::String::New(call.Env(), Demangled(TextOf(call[0])));
              }));
}

}  // namespace rhpc
