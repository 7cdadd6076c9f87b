// Makes our variables reach the ranks where a launcher would leave them behind, and nothing of the user's besides.
import { execFileSync } from 'node:child_process';
import { realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { Variables } from '../options/settings.ts';
import { findProgram } from '../programs.ts';

export interface Forwarding {
  variables: Variables;
  /** By their place in the command: the words that stand in for one. */
  edits: Map<number, string[]>;
}

export function forward(names: string[], command: string[], environment: NodeJS.ProcessEnv): Forwarding {
  const forwarding: Forwarding = { variables: {}, edits: new Map() };
  const words = [...command];
  const edit = (index: number, ...replacement: string[]): void => {
    words[index] = replacement[0];
    forwarding.edits.set(index, replacement);
  };
  keepPreload(words, environment, edit);
  const launcher = basename(command[0]);
  if (launcher.startsWith('srun')) forwarding.variables = throughSlurm(names, words, environment, edit);
  else if (withholdsUnderHydra(words, environment)) edit(0, words[0], ...hydraFlags(names, environment));
  else if (/^(mpi|[op]rterun)/.test(launcher)) forwarding.variables = throughOpenMpi(names, words, environment, edit);
  return forwarding;
}

type Edit = (index: number, ...replacement: string[]) => void;

/** `-x LD_PRELOAD=…`, `--export=ALL,LD_PRELOAD=…` and `-genv LD_PRELOAD …` would put the user's in place of ours. */
function keepPreload(words: string[], environment: NodeJS.ProcessEnv, edit: Edit): void {
  const ours = environment.LD_PRELOAD?.split(/[\s:]/).find((library) => basename(library) === 'librocprof-hpc.so');
  for (const [index, word] of words.entries()) {
    if (!ours || word.includes(ours)) continue;
    const start = /^(--export=)?([^\s=]*(=\S*)?,)?LD_PRELOAD=/.exec(word)?.[0];
    if (start) edit(index, `${start}${ours}:${word.slice(start.length)}`);
    else if (words[index - 1] === 'LD_PRELOAD' && /^--?g?env$/.test(words[index - 2])) edit(index, `${ours}:${word}`);
  }
}

/** `sbatch --export=NONE` reaches srun as a variable. */
function throughSlurm(names: string[], words: string[], environment: NodeJS.ProcessEnv, edit: Edit): Variables {
  const variables: Variables = {};
  const widen = (list: string): string => {
    const items = list.split(',').filter((item) => !/^(none|nil)$/i.test(item));
    if (!items.some((item) => /^all$/i.test(item))) {
      return [...names.filter((name) => !items.some((item) => item.split('=')[0] === name)), ...items].join(',');
    }
    // With ALL, srun's own environment wins over the list, and ours must not cost the user theirs.
    const preload = /(?:^|,)LD_PRELOAD=([^,]*)/.exec(list)?.[1];
    if (preload) variables.LD_PRELOAD = [...new Set(`${environment.LD_PRELOAD}:${preload}`.split(':'))].join(':');
    return list;
  };
  let isOwn = true;
  for (let index = 1; index < words.length; index++) {
    const [word, before] = [words[index], words[index - 1]];
    // srun also runs a program of the working folder by its bare name.
    const mayBeValue = /^(-\w|--[\w-]+)$/.test(before) && !findProgram(word, { PATH: `${environment.PATH}:.` });
    if (word === ':') isOwn = true;
    else if (!isOwn) continue;
    else if (word.startsWith('--export=')) edit(index, `--export=${widen(word.slice('--export='.length))}`);
    else if (before === '--export') edit(index, widen(word));
    else if (!word.startsWith('-') && !mayBeValue) isOwn = false;
  }
  const lists = ['SLURM_EXPORT_ENV', 'SRUN_EXPORT_ENV'].filter((name) => environment[name]);
  return { ...variables, ...Object.fromEntries(lists.map((name) => [name, widen(environment[name] as string)])) };
}

/** MPICH's launcher forwards everything, unless one of these flags says otherwise. */
function withholdsUnderHydra(words: string[], environment: NodeJS.ProcessEnv): boolean {
  const path = words.some((word) => /^--?g?env(none|list)$/.test(word)) && findProgram(words[0], environment);
  return Boolean(path && basename(realpathSync(path)).includes('hydra'));
}

function hydraFlags(names: string[], environment: NodeJS.ProcessEnv): string[] {
  return names.flatMap((name) => ['-genv', name, environment[name] ?? '']);
}

/**
 * Over ssh, Open MPI forwards only its own variables. Version 5 has a list of more. Version 4 has three ways, and
 * refuses to mix `mca_base_env_list` with the others, so ours join whichever the user has. Other MPIs ignore all this.
 */
function throughOpenMpi(names: string[], words: string[], environment: NodeJS.ProcessEnv, edit: Edit): Variables {
  const included = environment.PMIX_MCA_pmdl_ompi_include_envars ?? 'OMPI_*,OPAL_*';
  const variables = { PMIX_MCA_pmdl_ompi_include_envars: [included, ...names].join(',') };
  const configured = openMpi4Parameters(words[0], environment);
  if (!configured) return variables;

  const between = configured.get('mca_base_env_list_delimiter') ?? ';';
  const place = words.indexOf('mca_base_env_list') + 1;
  const list = configured.get('mca_base_env_list');
  if (place > 0 && place < words.length) {
    edit(place, [...names, words[place]].join(between));
  } else if (list) {
    return { ...variables, OMPI_MCA_mca_base_env_list: [...names, list].join(between) };
  } else if (words.some((word) => /^--?tune$/.test(word))) {
    const flags = names.flatMap((name) => ['-x', name]);
    for (const [index, word] of words.entries()) if (index === 0 || word === ':') edit(index, word, ...flags);
  } else {
    // This is where a tune file's -x lines end up. Unlike the flag, it covers every part of `a : b` and of an app file.
    return { ...variables, OMPI_MCA_mca_base_env_list_internal: names.join(';') };
  }
  return variables;
}

/** The parameters in force, from the environment and the user's and the site's files. Undefined for another MPI. */
function openMpi4Parameters(launcher: string, environment: NodeJS.ProcessEnv): Map<string, string> | undefined {
  const path = findProgram(launcher, environment);
  if (!path || basename(realpathSync(path)) !== 'orterun') return undefined;
  try {
    const info = join(dirname(realpathSync(path)), 'ompi_info');
    const listing = execFileSync(info, ['--param', 'mca', 'base', '--level', '9', '--parsable'], {
      encoding: 'utf8',
      stdio: ['ignore', 'pipe', 'ignore'],
      timeout: 30_000,
    });
    const values = listing.matchAll(/:param:(\w+):value:("?)(.*)\2$/gm);
    return new Map([...values].map(([, name, , value]) => [name, value]));
  } catch {
    return new Map([['mca_base_env_list', environment.OMPI_MCA_mca_base_env_list ?? '']]);
  }
}
