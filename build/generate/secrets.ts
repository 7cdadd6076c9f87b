// The C++ view of tables/secrets.ts, for native/process/secrets.cc.
import { mask, schemes, secretNames, settingValues, tokenShapes } from '../../tables/secrets.ts';

const literal = (value: string | number): string => JSON.stringify(value);
const list = (name: string, texts: string[]): string =>
  `constexpr std::string_view ${name}[] = {${texts.map(literal).join(', ')}};`;

export default function generate(): Record<string, string> {
  const shapes = tokenShapes.map(({ prefix, also, least }) => `\n  {${[prefix, also, least].map(literal).join(', ')}}`);
  return {
    'secrets.inc': [
      `constexpr std::string_view kMask = ${literal(mask)};`,
      list('kAnywhere', secretNames.anywhere),
      list('kAtEnd', secretNames.atEnd),
      list('kOrdinaryEnds', secretNames.ordinaryEnds),
      list('kInQuery', secretNames.inQuery),
      list('kSettingValues', settingValues),
      list('kSchemes', schemes),
      `constexpr TokenShape kTokenShapes[] = {${shapes}};`,
    ].join('\n'),
  };
}
