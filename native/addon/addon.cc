#include "addon/addon.h"

namespace rhpc {

Napi::Error CurrentError(Napi::Env env) {
  const auto with_code = [&](const std::exception& cause, const char* code) {
    Napi::Error error = Napi::Error::New(env, cause.what());
    error.Set("code", code);
    return error;
  };
  try {
    throw;
  } catch (const Napi::Error& error) {
    return error;
  } catch (const DamagedFrame& damage) {
    return with_code(damage, "DAMAGED_FRAME");
  } catch (const std::system_error& error) {
    const int number = error.code().value();
    return with_code(error, number == ENOSPC   ? "ENOSPC"
                            : number == EDQUOT ? "EDQUOT"
                            : number == EFBIG  ? "EFBIG"
                                               : "EIO");
  } catch (const std::exception& error) {
    return Napi::Error::New(env, error.what());
  }
}

static Napi::Object Export(Napi::Env, Napi::Object exports) {
  ExportFormat(exports);
  ExportScratch(exports);
  ExportEndpoints(exports);
  ExportSymbols(exports);
  ExportReplay(exports);
  return exports;
}

NODE_API_MODULE(trace, Export)

}  // namespace rhpc
