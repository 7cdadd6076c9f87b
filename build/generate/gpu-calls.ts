// The C++ view of tables/gpu-calls.ts.
import { blockingGpuCalls } from '../../tables/gpu-calls.ts';

const list = (name: string, words: string[]): string =>
  `inline constexpr const char* ${name}[] = {${words.map((word) => `"${word}"`).join(', ')}};`;

export default function generate(): Record<string, string> {
  const { always, unlessAsync } = blockingGpuCalls;
  const lists = [list('kBlockingWords', always), list('kBlockingWordsUnlessAsync', unlessAsync)];
  return { 'gpu_calls.h': ['#pragma once', 'namespace rhpc {', ...lists, '}'].join('\n') };
}
