// The rule itself, in TypeScript and in the rank's C++.
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { installed } from '../../aggregator/base/installation.ts';
import { maskCommand, maskText, maskVariable } from '../../aggregator/base/secrets.ts';
import { options } from '../../tables/options.ts';
import { schemes, secretNames, settingValues, tokenShapes } from '../../tables/secrets.ts';
import { mustRun } from '../support/cli.ts';
import { scratchFolder } from '../support/traces.ts';

const objects = ['secrets', 'text'].map((name) => installed(`dist/objects/process/${name}.cc.o`));
const program = join(scratchFolder(), 'mask');
const source = installed('test/secrets/mask.cc');
await mustRun(['g++', '-std=c++17', '-pthread', `-I${installed('native')}`, source, ...objects, '-o', program]);

const joined = (words) => words.map((word) => `${word}\0`).join('');
const inTypeScript = ([kind, ...words]) =>
  ({ t: () => maskText(words[0]), c: () => joined(maskCommand(words)), v: () => maskVariable(...words) })[kind]();

async function inRank(cases) {
  const input = cases.map(([kind, ...words]) => `${kind}${Buffer.byteLength(joined(words))}\n${joined(words)}`);
  return (await mustRun([program], { input: input.join('') })).stdout.split('\x01').slice(0, -1);
}

const random = 'Zq7wXk2mVb9LpT4sNc8RdY3hGf6JaU1eKo5i';

// «» mark what is masked.
const commands = [
  ['--api-key', '«hush»', '--lr', '3e-4'],
  ['--password=«a b;c&d»', 'input'],
  ['-token', '«hush»', '--hfToken', '«-Xhush9»', '--wandb_key', '«hush»', '--HF_TOKEN_2', '«1234»'],
  ['--use-auth-token', '--password', '«hush»', '-auth', '-secret', '«hush»'],
  ['db.password=«a b»', '+wandb.api_key=«hush»', '--set=db.pass=«a&b»', 'SECRET_KEY_BASE=«hush»'],
  ['--opts', 'WANDB.API_KEY', '«hush»', '-genv', 'HF_TOKEN', '«hush»', '--export=ALL,HF_TOKEN=«hush»'],
  [
    `hf_«${random}»`,
    `--model=ghp_«${random}»`,
    `x:sk-«proj-${random}»`,
    'AKIA«IOSFODNN7EXAMPLE»',
    `eyJ«${random}.e30.c-_»`,
  ],
  ['-----BEGIN «PRIVATE KEY-----\nMIIE+/==\n-----END PRIVATE KEY-----»'],
  ['postgres://«u:hush»@host/db', 'https://«hush»@host', 'redis://«:p@ss»@host:6379', 's3://«id:a/b#c»@bucket/x'],
  ['--user', 'me:«hush»', '--proxy-user=me:«hush»', "curl --user 'me:«hush»' host", '--user', '1000:1000'],
  ['--proxy', 'me:«hush»@proxy:3128', `https://hooks.slack.com/services/«T0/B0/${random}»`],
  ['https://h/x?sv=2020&sig=«a%2Fb»&se=1', 'https://h?X-Amz-Signature=«hush»', 'https://h/#access_token=«hush»'],
  ['Server=h;Uid=me;Pwd=«hush»;Port=1', 'host=h password=«hush» dbname=x'],
  ['-H', 'Authorization: Bearer «hush»', '-H', 'X-Api-Key:«hush»', '--header=Cookie: «a=b; c=d»'],
  ['{"api_key": "«a\\"b, c»", "lr": 3, "auth":«{"user":"x y"}»}'],
  ['{"password":«12345»,"lr":3}', `{'token': '«hush»'}`, '{token: «hush», lr: 3}', '["--token", "«hush»", "-n"]'],
  ['{"inner": "{\\"token\\": \\"«hush»\\", \\"lr\\": 3}"}', 'lr: 3\npassword: «hush»\nsteps: 4'],
  ['sh', '-c', `HF_TOKEN=«hush» python a.py --api-key '«a b'\\''c»' --token «a\\ b»; b --password="«a b»" -n 4`],
  ['bash', '-lc', `wandb login «${random}» && curl -H "Authorization: Basic «a b»" 'https://h?token=«hush»' -o x`],
  ['python', '-c', `login(token="«hush»"); f(password=«hush», n=1); os.environ['HF_TOKEN'] = '«hush»'`],
];

const ordinary = [
  ['--tokenizer', 'gpt2', '--max-tokens', '5120', '--key-dim', '1024', '--token-budget=4096', '--keys', 'a,b'],
  ['--eos-token', '</s>', '--pad_token=<pad>', '--sort-key', 'length', '--json-key', 'text', '--passes', '1000'],
  ['--password-file', '/run/pw', '--api-key-env', 'MY_KEY_NAME', '--token-dir=/x', '--secretion-rate', '0.25'],
  ['--use-auth-token', 'True', '--pass', '2', '--key=none', '--sig=0.25', '--author', 'me', '--monkey', 'see'],
  ['./hash_password', 'input.txt', '--sort-by', 'user_key', 'data.csv', 'ns::key::get', '/opt/secret:/usr/lib'],
  ['https://host:8080/a/b@c?x=1', 'docker://rocm/pytorch:latest@sha256:ab12', 'tcp://[::1]:29500', 'me@host:/x'],
  ['hf_model_with_a_long_name_v2', 'meta-llama/Llama-2-7b-hf', 'task-0123456789-0123456789-a', '', 'größe=€5'],
  ['--commit', '5f385ca5f385ca5f385ca5f385ca5f385ca5f385', 'srun', '-p', 'gpu', 'sh', '-c', 'echo $HF_TOKEN done'],
];

test('secrets are masked, and all around them stays readable', async () => {
  const all = [...commands, ...ordinary];
  const given = all.map((words) => words.map((word) => word.replace(/[«»]/g, '')));
  const wanted = all.map((words) => words.map((word) => word.replace(/«[^»]*»/g, '***')));
  expect(given.map(maskCommand)).toEqual(wanted);
  expect(await inRank(given.map((words) => ['c', ...words]))).toEqual(wanted.map(joined));
  // A trace is masked in the rank, and again whenever it is read.
  expect(wanted.map(maskCommand)).toEqual(wanted);
});

test('variables go by the same rule, and none of our options counts as a secret', async () => {
  const variables = [
    ['FI_CXI_AUTH_KEY', 'hush', '***'],
    ['NCCL_STORE', 'https://hush@host/x?sig=hush', 'https://***@host/x?sig=***'],
    ['NCCL_IB_PKEY', '0x8001', '0x8001'],
    ['FI_CXI_DEFAULT_TX_CREDITS', '1024', '1024'],
    ['LOADEDMODULES', 'libsecret/0.20:rocm/6.4', 'libsecret/0.20:rocm/6.4'],
    ...options.flatMap(({ variable }) => (variable ? [[variable, 'value', 'value']] : [])),
  ];
  const cases = variables.map(([name, value]) => ['v', name, value]);
  expect(cases.map(inTypeScript)).toEqual(variables.map(([, , wanted]) => wanted));
  expect(await inRank(cases)).toEqual(variables.map(([, , wanted]) => wanted));
});

const sample = (arbitrary, numRuns) => fc.sample(arbitrary, { seed: 7, numRuns });
const of = (list) => fc.constantFrom(...list);

test('C++ and TypeScript agree on any text', async () => {
  const piece = fc.oneof(
    of([...`"'\\=:,;&|?#@/+-_.$()[]{} \n\té€😀aZ0`, '://', '--', '": "', '\\"', '@sha256:', "'\\''", '-c', 'K']),
    of([...'=: "\'', '\\"']),
    of(['token', '--key', 'API_KEY', 'dbPassword', 'sig', 'x://', ':80', 'True', '1234', random]),
    of([
      ...Object.values(secretNames).flat(),
      ...schemes,
      ...settingValues,
      ...tokenShapes.map(({ prefix }) => prefix),
    ]),
  );
  const word = fc.array(piece, { maxLength: 14, size: 'max' }).map((pieces) => pieces.join(''));
  const command = fc.array(fc.oneof(word, piece), { maxLength: 5 }).map((words) => ['c', ...words]);
  const cases = sample(fc.oneof(command, fc.tuple(of(['t']), word), fc.tuple(of(['v']), piece, word)), 10_000);
  const [ours, theirs] = [cases.map(inTypeScript), await inRank(cases)];
  expect(cases.filter((_, index) => ours[index] !== theirs[index]).slice(0, 3)).toEqual([]);
  expect(ours.filter((text) => text.includes('***')).length).toBeGreaterThan(cases.length / 10);
});

test('nothing is left of a secret, whatever its characters and however it is quoted', () => {
  const forShell = (text) => `'${text.replaceAll("'", `'\\''`)}'`;
  const forms = [
    (secret) => ['--api-key', secret],
    (secret) => [`db.password=${secret}`],
    (secret) => [`Authorization: Bearer ${secret}`],
    (secret) => [JSON.stringify({ lr: 1, token: secret })],
    (secret) => [JSON.stringify({ inner: JSON.stringify({ token: secret }) })],
    (secret) => [JSON.stringify(['--token', secret])],
    (secret) => ['sh', '-c', `app --token ${forShell(secret)} -n 4`],
    (secret) => ['sh', '-c', `app --token='${secret.replaceAll("'", `'"'"'`)}'`],
    (secret) => ['sh', '-c', `TOKEN=${secret.replace(/[^§]/g, '\\$&')} app`],
    (secret) => [`https://me:${secret.replace(/[^§]/g, encodeURIComponent).replaceAll("'", '%27')}@host`],
  ];
  const secrets = sample(fc.array(of([...`"'\\=:,;&|?#@/-$()[]{} §§§§`])), 500).map((all) => `§${all.join('')}§`);
  const masked = secrets.flatMap((secret) => forms.map((form) => maskCommand(form(secret)).join(' ')));
  expect(masked.filter((text) => text.includes('§')).slice(0, 3)).toEqual([]);
});

// Time that grew with the square of these would pass the test's limit.
test('256 kB of any one opening is masked', async () => {
  const units = ['a://b:c', 'a:', 'token="', 'token=(', '-key ', 'key\\', 'hf_', 'sk-', 'aB', ' ', '\\', 'key: 1 '];
  const cases = units.map((unit) => ['t', ` key${unit.repeat(2 ** 18 / unit.length)}`]);
  expect((await inRank(cases)).every((text, index) => text === inTypeScript(cases[index]))).toBe(true);
});

test('the rank masks without floating point', async () => {
  const { stdout } = await mustRun(['objdump', '--disassemble', '--no-show-raw-insn', objects[0]]);
  expect(stdout).toContain('MaskText');
  expect(stdout).not.toMatch(
    /:\t(v?cvt\w+|v?(add|sub|mul|div|u?comi)[sp][sd]|f(i?ld|add|sub|mul|div|cvt)\w*|[su]cvtf)\s/,
  );
});
