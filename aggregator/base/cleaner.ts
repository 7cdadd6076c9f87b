import { spawn } from 'node:child_process';

// A signal handler would not do: it never runs inside a long loop, or after SIGKILL. Slurm signals every process of a
// job, and a program of ours that is still writing can make the first attempt fail.
const script = `trap '' HUP INT QUIT TERM USR1 USR2
read -r _
rm -rf -- "$0" 2>/dev/null || { sleep 1; rm -rf -- "$0" 2>/dev/null; }`;

/**
 * Starts a shell that removes `path` once this process has ended, however it ends. Whoever reads our standard error
 * to its end waits for that too. Returns the function that calls it off.
 */
export function removeAfterUs(path: string): () => void {
  const cleaner = spawn('/bin/sh', ['-c', script, path], { detached: true, stdio: ['pipe', 'ignore', 'inherit'] });
  cleaner.on('error', () => {});
  return () => void cleaner.kill('SIGKILL');
}
