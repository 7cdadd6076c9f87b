// The C++ view of tables/switches.ts.
import { switchWords } from '../../tables/switches.ts';

export default function generate(): Record<string, string> {
  const words = switchWords.on.map((word) => `"${word}"`).join(', ');
  return {
    'switch_words.h': `#pragma once\nnamespace rhpc {\ninline constexpr const char* kOnWords[] = {${words}};\n}`,
  };
}
