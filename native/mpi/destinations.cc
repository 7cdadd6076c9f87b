#include "mpi/destinations.h"

#include <array>

#include "mpi/symbols.h"
#include "mpi/unseen.h"

namespace rhpc::mpi {
namespace {

// Every MPI has it, and we do not wrap it.
constexpr char kMark[] = "PMPI_Comm_rank";

size_t own_place = 0, objects_at_start = 0;
bool is_linked_with_stub = false;

// Their libraries may have been unloaded since.
std::atomic<void*> recorded_mark, promised[kSymbolCount];

void* IfStillThere(void* address, const char* name) {
  const auto defines = [&](const LoadedObject& one) {
    return one.Contains(address) && one.Definition(name) == address;
  };
  return address && AnyObject(defines) ? address : nullptr;
}

// No call that starts MPI has more arguments.
using Start = int (*)(Word, Word, Word, Word);

constexpr size_t kMostStarts = 16;
std::atomic<void*> starts[kMostStarts];

template <size_t kIndex>
int StartSecondMpi(Word a, Word b, Word c, Word d) {
  NoteMpiPassesBy("the program uses a second MPI library, whose calls are not recorded");
  return reinterpret_cast<Start>(starts[kIndex].load())(a, b, c, d);
}

template <size_t... kIndices>
constexpr std::array<Start, kMostStarts> MakeRelays(std::index_sequence<kIndices...>) {
  return {StartSecondMpi<kIndices>...};
}

// An MPI that is only loaded hides nothing.
void* WatchedStart(void* start) {
  static constexpr auto kRelays = MakeRelays(std::make_index_sequence<kMostStarts>());
  for (size_t index = 0; index < kMostStarts; index++) {
    void* held = nullptr;
    if (starts[index].compare_exchange_strong(held, start) || held == start) {
      return reinterpret_cast<void*>(kRelays[index]);
    }
  }
  return start;
}

// Whether the wrapper leads there. One that leads nowhere yet is made to, if it `may_promise`.
bool LeadsTo(const Scopes& scopes, unsigned symbol, void* definition, bool may_promise) {
  void* next = next_definitions[symbol];
  if (!next) next = scopes.FindBetween(own_place + 1, objects_at_start, kSymbols[symbol]);
  if (!next) next = PromisedDefinition(symbol);
  if (!next && may_promise) promised[symbol] = next = definition;
  return next == definition;
}

}  // namespace

void NoteStart(const Scopes& scopes) {
  own_place = scopes.PlaceOf(&own_place);
  objects_at_start = scopes.CountAtStart();
  recorded_mark = scopes.FindBetween(own_place + 1, objects_at_start, kMark);
  is_linked_with_stub = !recorded_mark && scopes.FindBetween(own_place + 1, objects_at_start, "MPI_Comm_rank");
}

size_t ObjectsAtStart() { return objects_at_start; }

bool WasLoadedAtStart(const void* address) {
  size_t place = 0;
  return AnyObject([&](const LoadedObject& object) { return place++ < objects_at_start && object.Contains(address); });
}

bool IsDefinedBeforeUs(const Scopes& scopes, const char* name) { return scopes.FindBetween(0, own_place, name); }

void* DestinationOf(Scopes& scopes, unsigned symbol, void* alone) {
  const size_t place = scopes.PlaceOf(alone);
  if (place == scopes.size() || place <= own_place) return alone;
  void* const mark = scopes.Find(place, kMark);
  if (mark && mark != recorded_mark && !is_linked_with_stub && !RecordedMpi()) recorded_mark = mark;
  const bool is_recorded = mark && mark == recorded_mark;
  const auto wrapper = [&](unsigned of) { return scopes[own_place].Definition(kSymbols[of], true); };
  if (LeadsTo(scopes, symbol, alone, is_recorded)) return wrapper(symbol);
  if (!IsCSymbol(symbol)) return alone;
  // Behind our MPI_X stands another tool, which this reference passes by.
  if (const unsigned inner = SymbolOf(FunctionOf(symbol)) + 1; is_recorded && scopes[place].Contains(mark)) {
    void* definition = scopes[place].Definition(kSymbols[inner]);
    if (definition && LeadsTo(scopes, inner, definition, true)) return wrapper(inner);
  }
  return mark && !is_recorded && StartsMpi(FunctionOf(symbol)) ? WatchedStart(alone) : alone;
}

const void* RecordedMpi() { return IfStillThere(recorded_mark, kMark); }

bool IsLinkedWithStub() { return is_linked_with_stub; }

void* PromisedDefinition(unsigned symbol) { return IfStillThere(promised[symbol], kSymbols[symbol]); }

}  // namespace rhpc::mpi
