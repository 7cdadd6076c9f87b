// The C++ view of tables/mpi-*.ts, and the entry points that the app's MPI calls land on.
import { mpiDatatypes, mpiReductions } from '../../tables/mpi-constants.ts';
import { frequentFunctions, type MpiFunction, mpiFunctions, shapes, traits } from '../../tables/mpi-functions.ts';

export default function generate(): Record<string, string> {
  const stubs = mpiFunctions.flatMap((entry) => fortranNames(entry).map((name) => ({ name, entry })));
  const symbols = [...mpiFunctions.flatMap(({ name }) => [name, `P${name}`]), ...stubs.map(({ name }) => name)];
  return {
    'mpi_functions.h': functionsHeader(symbols.length),
    'mpi_tables.cc': tables(symbols),
    'mpi_entry_points.cc': inNamespace(
      ['collectives', 'point_to_point', 'quick_poll', 'requests'],
      mpiFunctions.map(entryPoints),
    ),
    'mpi_fortran.cc': inNamespace(
      ['fortran'],
      stubs.map(({ name, entry }, at) => `FORTRAN_ENTRY(${name}, ${2 * mpiFunctions.length + at}, k${entry.name})`),
    ),
  };
}

const constant = (name: string): string => `k${name[0].toUpperCase()}${name.slice(1)}`;

const inNamespace = (headers: string[], lines: string[]): string =>
  [...headers.map((name) => `#include "mpi/${name}.h"`), 'namespace rhpc::mpi {', ...lines, '}'].join('\n');

function functionsHeader(symbolCount: number): string {
  const functions = mpiFunctions.map(
    ({ operation = '', shape = 'none', traits }) =>
      `{${traits.map(constant).join(' | ') || 0}, Shape::${constant(shape)}, "${operation}"},`,
  );
  return [
    '#pragma once',
    '#include <cstdint>',
    'namespace rhpc::mpi {',
    `enum Function : uint64_t { ${mpiFunctions.map(({ name }) => `k${name}`).join(', ')}, kFunctionCount };`,
    `enum Trait : uint8_t { ${traits.map((name, bit) => `${constant(name)} = ${1 << bit}`).join(', ')} };`,
    `enum class Shape : uint8_t { ${shapes.map(constant).join(', ')} };`,
    'struct FunctionInfo { uint8_t traits; Shape shape; char operation[30]; };',
    'inline constexpr FunctionInfo kFunctions[] = {',
    ...functions,
    '};',
    `inline constexpr unsigned kSymbolCount = ${symbolCount};`,
    `inline constexpr unsigned kPredefinedCount = ${Object.keys({ ...mpiDatatypes, ...mpiReductions }).length};`,
    '}',
  ].join('\n');
}

// Names are arrays, not pointers, so that loading the library need not relocate them.
function tables(symbols: string[]): string {
  const predefined = Object.entries({ ...mpiDatatypes, ...mpiReductions }).map(
    ([name, [openMpi, mpich, standard, bytes = 0]]) => `{"${name}", "${openMpi}", ${mpich}u, ${standard}, ${bytes}},`,
  );
  return inNamespace(
    ['tables'],
    [
      'const SymbolName kSymbols[] = {',
      ...symbols.map((name) => `"${name}",`),
      '};',
      `const uint16_t kSymbolsByName[] = {${[...symbols.keys()].sort((a, b) => (symbols[a] < symbols[b] ? -1 : 1))}};`,
      'const Predefined kPredefined[] = {',
      ...predefined,
      '};',
    ],
  );
}

/** MPI_X and PMPI_X. */
function entryPoints(entry: MpiFunction): string {
  const { name, kind, parameters, traits } = entry;
  const words = parameters.map((_, at) => `word${at}`);
  const frequent = frequentFunctions.includes(name);
  const quick = frequent && traits.includes('polls');
  const [begin, finish] = frequent ? ['call.Begin(', 'call.Finish('] : ['SharedBegin(call, ', 'SharedFinish(call, '];
  const body = (origin: string): string[] => [
    `  ${kind} call;`,
    ...(parameters.includes('status') ? ['  Status spare;'] : []),
    ...filling(entry, words),
    `  ${begin}${origin});`,
    `  const int result = ${passingOn(entry, 'call.next()', words)};`,
    `  if (call.entered()) ${finish}result);`,
    '  return result;',
  ];
  const define = (exported: string, symbol: string): string[] => {
    const frame = '__builtin_frame_address(0)';
    return [
      `MPI_ENTRY int ${exported}(${words.map((word) => `Word ${word}`)}) {`,
      ...(quick
        ? [`  return Poll<EntryOf${name}, ${symbol}>(__builtin_return_address(0), ${frame}, ${words});`]
        : body(`ORIGIN(${symbol}), ${frame}`)),
      '}',
    ];
  };
  return [
    ...(quick ? quickPollEntry(entry) : []),
    ...define(name, `SymbolOf(k${name})`),
    ...define(`P${name}`, `SymbolOf(k${name}) + 1`),
  ].join('\n');
}

/** What native/mpi/quick_poll.h asks for. */
function quickPollEntry(entry: MpiFunction): string[] {
  const words = entry.parameters.map((_, at) => `words[${at}]`);
  return [
    `struct EntryOf${entry.name} {`,
    `  using Kind = ${entry.kind};`,
    '  MPI_INLINE static void Fill(Kind& call, const Word* words, Status& spare) {',
    ...filling(entry, words),
    '  }',
    '  MPI_INLINE static int PassOn(void* next, const Kind& call, const Word* words) {',
    `  return ${passingOn(entry, 'next', words)};`,
    '  }',
    '};',
  ];
}

function filling({ parameters, traits }: MpiFunction, words: string[]): string[] {
  const assignments = parameters.flatMap((fields, at) =>
    fields === '_'
      ? []
      : fields.split('+').map((field) => {
          const narrow = /\bcount$/.test(field) && !traits.includes('large');
          return `  Assign(call.${field}, ${narrow ? `static_cast<int>(${words[at]})` : words[at]});`;
        }),
  );
  return parameters.includes('status') ? ['  call.spare_status = &spare;', ...assignments] : assignments;
}

/** A call may put a status or a handler of its own in the place of the app's. */
function passingOn({ parameters }: MpiFunction, next: string, words: string[]): string {
  const passed = parameters.map((field, at) =>
    /^(status|statuses|handler)$/.test(field) ? `call.${field}` : words[at],
  );
  return `reinterpret_cast<int (*)(${words.map(() => 'Word')})>(${next})(${passed})`;
}

/** As `mpif.h` and `use mpi` call it, then `use mpi_f08` with and without array descriptors. */
function fortranNames({ name, kind, traits }: MpiFunction): string[] {
  if (kind === 'ErrorHandler') return [];
  const base = name.toLowerCase().replace(/_c$/, '');
  const takesBuffer = ['Transfer', 'MatchedReceive', 'Collective', 'Plain'].includes(kind) || name === 'MPI_Win_create';
  if (name.endsWith('_c') && traits.includes('large')) {
    // MPICH 5's spelling, then MPICH 4's.
    const form = /allocate|detach/.test(base) ? 'f08' : 'f08ts';
    return [`${base}_c_${form}_`, `${base}_${form}_large_`];
  }
  return [
    `${base}_`,
    `${base}_f08_`,
    ...(takesBuffer ? [`${base}_f08ts_`] : []),
    ...(base.includes('allocate') ? [`${base}_cptr_`] : []),
  ];
}
