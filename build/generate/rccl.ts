// The RCCL wrappers and the tables that describe them.
import {
  type RcclFunction,
  rcclDatatypes,
  rcclFunctions,
  rcclParameters,
  rcclQueries,
  rcclReductions,
} from '../../tables/rccl.ts';

const functions = Object.entries(rcclFunctions);
const symbols = [...Object.keys(rcclFunctions), ...rcclQueries];
const constant = (name: string): string => `k${name[0].toUpperCase()}${name.slice(1)}`;
const parametersOf = ({ parameters }: RcclFunction) =>
  parameters.split(' ').filter(Boolean) as (keyof typeof rcclParameters)[];

export default function generate(): Record<string, string> {
  return {
    'rccl_functions.h': `#pragma once
#include "rccl/function.h"
namespace rhpc::rccl {
enum Symbol : uint64_t { ${symbols.map(constant).join(', ')} };
inline constexpr const char* kSymbols[] = {${symbols.map((name) => `"${name}"`).join(', ')}};
inline constexpr Function kFunctions[] = {\n${functions.map(([, entry]) => description(entry)).join('\n')}\n};
inline constexpr Datatype kDatatypes[] = {${Object.entries(rcclDatatypes).map(([name, bytes]) => `{"${name}", ${bytes}}`)}};
inline constexpr const char* kReductions[] = {${rcclReductions.map((name) => `"${name}"`).join(', ')}};
}`,
    'rccl_arguments.h': `#pragma once
#include "backend/host.h"
#include "rccl/function.h"
namespace rhpc::rccl::arguments_of {
${functions.map(([name, entry]) => collector(name, entry)).join('\n')}
}`,
    'rccl_wrappers.cc': `#include "rccl/call.h"
#include "rccl_arguments.h"
using namespace rhpc::rccl;
${functions.map(([name, entry]) => wrapper(name, entry)).join('\n')}`,
  };
}

function description(entry: RcclFunction): string {
  const has = (parameter: keyof typeof rcclParameters): boolean => parametersOf(entry).includes(parameter);
  const flags = [has('peer'), has('reduction'), has('send_counts'), entry.perMember ?? false];
  return `  {Role::${constant(entry.role)}, "${entry.operation ?? ''}", ${flags.join(', ')}},`;
}

/** Takes the function's own parameters. The unique id stays where the caller has it. */
function collector(name: string, entry: RcclFunction): string {
  const parameters = parametersOf(entry);
  const declared = parameters.map((parameter, index) => {
    if (parameter === 'pointer' || parameter === 'integer') return rcclParameters[parameter];
    return `${parameter === 'id' ? 'const UniqueId&' : rcclParameters[parameter]} p${index}`;
  });
  const fill = parameters.flatMap((parameter, index) => {
    if (parameter === 'pointer' || parameter === 'integer') return [];
    return parameter === 'id' ? `arguments.unique_id = &p${index};` : `arguments.${parameter} = p${index};`;
  });
  return `[[gnu::always_inline]] inline RcclArguments ${name}(${declared.join(', ')}) {
  RcclArguments arguments;
  ${fill.join(' ')}
  return arguments;
}`;
}

function wrapper(name: string, entry: RcclFunction): string {
  const parameters = parametersOf(entry);
  const passed = parameters.map((_, index) => `p${index}`);
  const leading = [`arguments_of::${name}(${passed.join(', ')})`, '__builtin_return_address(0)'];
  return `RHPC_EXPORT int ${name}(${parameters.map((parameter, index) => `${rcclParameters[parameter]} p${index}`).join(', ')}) {
  return Wrap<${constant(name)}>(${[...leading, ...passed].join(', ')});
}`;
}
