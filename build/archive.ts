// `npm run archive`: a relocatable archive for clusters with no Node, no internet or an old glibc. It is compiled with
// conda-forge's compiler against glibc 2.28, and carries conda-forge's Node, which finds its own libraries first.
import { cpSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { execa } from 'execa';
import { installed, release } from '../aggregator/base/installation.ts';
import { createEnvironment } from './conda.ts';
import { noteInstallInFront } from './front.ts';

const oldestGlibc = '2.28';
const [machine, platform] = process.arch === 'arm64' ? ['aarch64', 'linux-aarch64'] : ['x86_64', 'linux-64'];
const work = installed('.cache/archive');
const name = `rocprof-hpc-${release()}`;
const root = join(work, name);

try {
  const tools = await getTools();
  await copyPackage();
  await compile(tools);
  await addNode(tools);
  addOptionalPackages();
  await checkBinaries(tools);
  const archive = resolve(`${name}-linux-${machine}.tar.gz`);
  await execa('tar', ['--create', '--gzip', '--owner=0', '--group=0', '--file', archive, name], { cwd: work });
  console.log(`${archive}\nUnpack it anywhere, and put ${name}/bin on PATH.`);
} catch (error) {
  console.error(`rocprof-hpc: no archive was made: ${(error as Error).message}`);
  process.exitCode = 1;
}

async function getTools(): Promise<string> {
  const folder = join(work, 'tools');
  const packages = [`gxx_impl_${platform}=12`, `sysroot_${platform}=${oldestGlibc}`, 'nodejs=20', 'patchelf'];
  await createEnvironment(folder, packages, { CONDA_OVERRIDE_GLIBC: oldestGlibc });
  return folder;
}

function tool(tools: string, program: string): string {
  return join(tools, 'bin', `${machine}-conda-linux-gnu-${program}`);
}

async function copyPackage(): Promise<void> {
  rmSync(root, { recursive: true, force: true });
  const { stdout } = await execa('npm', ['pack', '--dry-run', '--json'], { cwd: installed() });
  const [{ files }] = Object.values<{ files: { path: string }[] }>(JSON.parse(stdout));
  for (const { path } of files) cpSync(installed(path), join(root, path));
}

async function compile(tools: string): Promise<void> {
  console.error(`compiling against glibc ${oldestGlibc}`);
  symlinkSync(installed('node_modules'), join(root, 'node_modules'));
  const env = { CC: tool(tools, 'gcc'), CXX: tool(tools, 'g++'), AR: tool(tools, 'ar') };
  await execa('npm', ['run', '--silent', 'build'], { cwd: root, env, stdio: 'inherit' });
  for (const left of ['node_modules', 'dist/node', 'dist/objects', 'dist/zstd/lib']) {
    rmSync(join(root, left), { recursive: true });
  }
  await noteInstallInFront(root, null);
  // This compiler has every product look for libraries in its own folder first, which on a cluster could be anyone's.
  const products = readdirSync(join(root, 'dist')).filter((file) => /^(lib)?rocprof-hpc|\.node$/.test(file));
  await execa(join(tools, 'bin/patchelf'), ['--remove-rpath', ...products], { cwd: join(root, 'dist') });
}

async function addNode(tools: string): Promise<void> {
  const node = join(tools, 'bin/node');
  const { stdout } = await execa('ldd', [node], { env: { LD_LIBRARY_PATH: '' } });
  const libraries = [...stdout.matchAll(/=> (.*) \(0x/g)]
    .map(([, path]) => path)
    .filter((path) => path.startsWith(tools));
  cpSync(node, join(root, 'runtime/bin/node'));
  for (const path of libraries) cpSync(path, join(root, 'runtime/lib', basename(path)), { dereference: true });
  symlinkSync('../runtime/bin/node', join(root, 'dist/node'));
  writeFileSync(join(root, 'dist/node.libraries'), '\n');

  const carried = ['bin/node', ...libraries.map((path) => `lib/${basename(path)}`)];
  const credits = readdirSync(join(tools, 'conda-meta'))
    .filter((file) => file.endsWith('.json'))
    .map((file) => JSON.parse(readFileSync(join(tools, 'conda-meta', file), 'utf8')))
    .filter(({ files }) => carried.some((path) => files.includes(path)))
    .map(({ name, version, license }) => `${name} ${version}: ${license}\n`);
  writeFileSync(join(root, 'runtime/PACKAGES'), `From conda-forge, under these licences:\n${credits.join('')}`);
}

/** They are left out of the bundles, so they travel as packages, with what they depend on. */
function addOptionalPackages(): void {
  const manifest = (folder: string) => JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const wanted = new Set(Object.keys(manifest(installed()).optionalDependencies));
  for (const packageName of wanted) {
    const [from, to] = [installed('node_modules', packageName), join(root, 'node_modules', packageName)];
    if (!existsSync(from) || packageName.endsWith('-musl')) continue;
    mkdirSync(dirname(to), { recursive: true });
    cpSync(from, to, { recursive: true });
    const { dependencies, optionalDependencies } = manifest(from);
    for (const further of Object.keys({ ...dependencies, ...optionalDependencies })) wanted.add(further);
  }
}

/** None may need a newer glibc, or look for libraries in a folder of this machine. */
async function checkBinaries(tools: string): Promise<void> {
  const { stdout } = await execa('find', [root, '-type', 'f', '-size', '+4k']);
  for (const file of stdout.split('\n')) {
    const { stdout: headers } = await execa(tool(tools, 'objdump'), ['-p', file], { reject: false });
    const newer = headers
      .match(/(?<=GLIBC_)2\.\d+/g)
      ?.find((version) => version.localeCompare(oldestGlibc, 'en', { numeric: true }) > 0);
    if (newer) throw new Error(`${file} needs glibc ${newer}`);
    const searched = [...headers.matchAll(/^ +R(?:UN)?PATH +(.*)/gm)].flatMap(([, folders]) => folders.split(':'));
    const fixed = searched.find((folder) => !folder.startsWith('$ORIGIN'));
    if (fixed) throw new Error(`${file} looks for libraries in ${fixed}`);
  }
}
