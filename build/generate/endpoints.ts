// The C++ view of tables/endpoints.ts.
import { EndpointFlag, endpointColumns, partsOfPartition } from '../../tables/endpoints.ts';
import { capital, snake } from './records.ts';

const types: Record<string, string> = {
  Float64Array: 'double',
  Float32Array: 'float',
  Int32Array: 'int32_t',
  Uint32Array: 'uint32_t',
};

export default function generate(): Record<string, string> {
  const columns = Object.entries(endpointColumns);
  const flags = Object.entries(EndpointFlag).filter(([, value]) => typeof value === 'number');
  return {
    'endpoint_columns.h': [
      '#pragma once',
      '#include <cstdint>',
      'namespace rhpc {',
      `inline constexpr uint32_t kPartsOfPartition = ${partsOfPartition};`,
      `struct EndpointFlag { enum : uint32_t { ${flags.map(([name, value]) => `k${capital(name)} = ${value}`)} }; };`,
      'struct EndpointColumns {',
      ...columns.map(([name, type]) => `  ${types[type.name]}* __restrict ${snake(name)};`),
      '  template <typename Visit> void ForEach(Visit visit) {',
      ...columns.map(([name]) => `    visit("${name}", ${snake(name)});`),
      '  }',
      '};',
      '}',
    ].join('\n'),
  };
}
