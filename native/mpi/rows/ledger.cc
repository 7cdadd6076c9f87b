#include "mpi/rows/ledger.h"

namespace rhpc::mpi {

Ledger* the_ledger = nullptr;

Ledger& MakeLedger() { return *(the_ledger = new Ledger); }

Ledger::Ledger() {
  for (unsigned function = 0; function < kFunctionCount; function++) {
    names_[function] = Text(kSymbols[SymbolOf(static_cast<Function>(function))]);
    operations_[function] = Text(kFunctions[function].operation);
  }
  for (unsigned i = 0; i < kPredefinedCount; i++) {
    if (!library.predefined[i]) continue;
    predefined_[library.predefined[i]] = {Text(kPredefined[i].name), kPredefined[i].usual_bytes};
  }
  for (auto& recent : recent_) recent = {0, &unnamed_};
  AddFrameHook([](Sink&) { TheLedger().polling.CloseAllFolds(); });
  AddStateHook([](Sink& sink) { TheLedger().polling.DescribeLoops(sink); });
}

const NamedHandle& Ledger::Search(Handle handle) {
  const NamedHandle* found = handle ? predefined_.Find(handle) : nullptr;
  return found ? *found : unnamed_;
}

void CallEvent::Record(Sink& sink, std::string_view) const { TheLedger().AddCall(sink, *this); }

void CallEvent::Describe(Sink& sink) const { TheLedger().AddOpenCall(sink, *this); }

}  // namespace rhpc::mpi
