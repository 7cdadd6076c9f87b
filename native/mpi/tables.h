// What tables/mpi-functions.ts and tables/mpi-constants.ts say.
#pragma once
#include <cstdint>

#include "mpi_functions.h"

namespace rhpc::mpi {

// Every argument of a wrapped function is an integer or a pointer, and so takes one register or stack slot. The upper
// half of a word that carries an `int` is undefined.
using Word = uintptr_t;

// A handle of any family, zero-extended.
using Handle = uint64_t;

constexpr bool StartsMpi(Function function) {
  return function == kMPI_Init || function == kMPI_Init_thread || function == kMPI_Session_init;
}

constexpr bool Has(Function function, Trait trait) { return kFunctions[function].traits & trait; }

// All that is exported: each function's MPI_ and PMPI_ names side by side, then the Fortran names.
using SymbolName = char[48];
extern const SymbolName kSymbols[kSymbolCount];
extern const uint16_t kSymbolsByName[kSymbolCount];

constexpr unsigned SymbolOf(Function function) { return 2 * function; }
constexpr Function FunctionOf(unsigned c_symbol) { return static_cast<Function>(c_symbol / 2); }
constexpr bool IsCSymbol(unsigned symbol) { return symbol < 2 * kFunctionCount; }
constexpr bool IsPmpiSymbol(unsigned symbol) { return IsCSymbol(symbol) && symbol % 2 == 1; }

struct Predefined {
  char name[32];
  char open_mpi_symbol[24];
  uint32_t mpich;
  uint32_t standard;
  uint32_t usual_bytes;
};
extern const Predefined kPredefined[kPredefinedCount];

}  // namespace rhpc::mpi
