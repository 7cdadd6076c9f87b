// Closes the trace when the process exits or becomes another program.
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

#include <cstring>

#include "process/preload.h"
#include "recorder/lifecycle.h"
#include "recorder/next_symbol.h"
#include "recorder/plain_step.h"
#include "recorder/session.h"
#include "recorder/signals.h"

namespace rhpc {
namespace {

NextSymbol<void(int)> next_exit("_exit"), next_quick_exit("quick_exit");
NextSymbol<int(const char*, Words, Words)> next_execve("execve"), next_execvpe("execvpe");
NextSymbol<int(const char*, Words)> next_execv("execv"), next_execvp("execvp");
NextSymbol<int(int, Words, Words)> next_fexecve("fexecve");

void NoteExit(int status) {
  if (Session* session = OwnSession()) {
    session->ending().Note("exit");
    session->ending().NoteStatus(status);
  }
}

void FinishTrace() {
  if (Session* session = OwnSession()) session->Finish(kAtExit);
  YieldToFatalSignal();
}

void OnExit(int status, void*) {
  NoteExit(status);
  NotePlainStep(status);
  FinishTrace();
}

// A library's constructor runs before the C library registers the loader's own exit handler. So this one runs after
// the app's handlers and after the destructors of all libraries, any of which may still call MPI.
[[gnu::constructor]] void WatchExits() {
  on_exit(OnExit, nullptr);
  at_quick_exit(FinishTrace);
  next_exit.get(), next_quick_exit.get();
  next_execve.get(), next_execvpe.get(), next_execv.get(), next_execvp.get(), next_fexecve.get();
}

// An exec may fail, and then recording goes on. A search of PATH tries many that cannot work.
template <typename Exec>
int WithEnding(const char* path, Words variables, Exec exec_with) {
  const auto exec = [&] { return WithOurPreload(variables, exec_with); };
  Session* session = OwnSession();
  if (!session || (std::strchr(path, '/') && access(path, X_OK) != 0)) return exec();
  const bool noted = session->ending().Note("exec");
  session->Flush();
  const int result = exec();
  if (noted) session->ending().Withdraw();
  session->Flush();
  return result;
}

// The arguments of execl and its kin as a list. `use` also gets what follows them.
template <typename Use>
int WithWords(const char* first, va_list rest, Use use) {
  va_list counted;
  va_copy(counted, rest);
  size_t count = 1;
  for (const char* word = first; word; word = va_arg(counted, const char*)) count++;
  va_end(counted);
  auto** words = static_cast<char**>(alloca(count * sizeof(char*)));
  va_list taken;
  va_copy(taken, rest);
  words[0] = const_cast<char*>(first);
  for (size_t i = 1; i < count; i++) words[i] = va_arg(taken, char*);
  const int result = use(words, taken);
  va_end(taken);
  return result;
}

}  // namespace
}  // namespace rhpc

using rhpc::WithEnding;
using rhpc::Words;

// The linker sends this library's own registrations here. The collector still needs its static objects in OnExit.
extern "C" int __wrap___cxa_atexit(void (*)(void*), void*, void*) { return 0; }

RHPC_STANDS_IN void _exit(int status) {
  rhpc::OnExit(status, nullptr);
  rhpc::next_exit.get()(status);
  __builtin_unreachable();
}

RHPC_STANDS_IN void _Exit(int status) noexcept { _exit(status); }

RHPC_STANDS_IN void quick_exit(int status) noexcept {
  rhpc::NoteExit(status);
  rhpc::next_quick_exit.get()(status);
  __builtin_unreachable();
}

RHPC_STANDS_IN int execve(const char* path, Words words, Words variables) noexcept {
  return WithEnding(path, variables, [&](Words kept) { return rhpc::next_execve.get()(path, words, kept); });
}

RHPC_STANDS_IN int execvpe(const char* file, Words words, Words variables) noexcept {
  return WithEnding(file, variables, [&](Words kept) { return rhpc::next_execvpe.get()(file, words, kept); });
}

RHPC_STANDS_IN int execv(const char* path, Words words) noexcept {
  return WithEnding(path, environ, [&](Words kept) {
    return kept == environ ? rhpc::next_execv.get()(path, words) : rhpc::next_execve.get()(path, words, kept);
  });
}

RHPC_STANDS_IN int execvp(const char* file, Words words) noexcept {
  return WithEnding(file, environ, [&](Words kept) {
    return kept == environ ? rhpc::next_execvp.get()(file, words) : rhpc::next_execvpe.get()(file, words, kept);
  });
}

RHPC_STANDS_IN int fexecve(int file, Words words, Words variables) noexcept {
  return WithEnding("", variables, [&](Words kept) { return rhpc::next_fexecve.get()(file, words, kept); });
}

#define RHPC_LISTED_EXEC(name, call)                                                                     \
  RHPC_STANDS_IN int name(const char* path, const char* first, ...) noexcept {                           \
    va_list rest;                                                                                        \
    va_start(rest, first);                                                                               \
    const int result =                                                                                   \
        rhpc::WithWords(first, rest, [&](Words words, [[maybe_unused]] va_list after) { return call; }); \
    va_end(rest);                                                                                        \
    return result;                                                                                       \
  }
RHPC_LISTED_EXEC(execl, execv(path, words))
RHPC_LISTED_EXEC(execlp, execvp(path, words))
RHPC_LISTED_EXEC(execle, execve(path, words, va_arg(after, Words)))
