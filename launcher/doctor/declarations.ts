// Compiles native/rocprofiler/check_declarations.cc against the site's SDK headers.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { installed } from '../../aggregator/commands/vocabulary.ts';
import { findProgram } from '../programs.ts';
import { isKnown, type Sdk, type Variables } from '../rocm/installation.ts';
import type { Finding } from './finding.ts';

export async function checkDeclarations(root: string, sdk: Sdk, variables: Variables): Promise<Finding> {
  const subject = 'Declarations';
  const headers = join(root, 'include');
  const compiler = variables.CXX || findProgram('c++', variables) || findProgram('g++', variables);
  if (!isKnown(sdk)) return { subject, text: 'not used with this SDK' };
  if (!existsSync(join(headers, 'rocprofiler-sdk')))
    return { subject, text: `not checked: no SDK headers in ${headers}` };
  if (!compiler) return { subject, text: 'not checked: no C++ compiler (set CXX)' };

  const [program, ...flags] = compiler.split(' ');
  const source = installed('native/rocprofiler/check_declarations.cc');
  flags.push('-std=c++17', '-fsyntax-only', '-w', '-D__HIP_PLATFORM_AMD__', `-I${installed('native')}`, `-I${headers}`);
  const env = { ...variables, LC_ALL: 'C' };
  const { failed, stderr, shortMessage } = await execa(program, [...flags, source], { env, reject: false });
  if (!failed) return { subject, text: `ours agree with the headers in ${headers}` };

  const errors = (stderr ?? '').split('\n').filter((line) => line.includes('error'));
  const differences = errors.flatMap((line) => /differs: ([^"]*)/.exec(line)?.[1] ?? []);
  if (differences.length === 0) return { subject, text: `not checked: ${errors[0] ?? shortMessage?.split('\n')[0]}` };
  const text = `the headers differ from ours in ${[...new Set(differences)].join('; ')}. Use --gpu-backend rocprofv3`;
  return { subject, text, failed: true };
}
