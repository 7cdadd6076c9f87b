// What counts as a secret in a command line or a variable. docs/secrets.md explains the rule;
// aggregator/base/secrets.ts and native/process/secrets.cc apply it.

/** Stands in a secret's place. */
export const mask = '***';

const words = (text: string): string[] => text.trim().split(/\s+/);
const before = (last: string, firsts: string): string[] => words(firsts).map((first) => `_${first}_${last}_`);

/**
 * The name of a flag, key, header or variable is compared in lower case and without its digits, with `_` around each
 * of its words: `--hfToken2` is `_hf_token_`.
 */
export const secretNames = {
  anywhere: words(`
    password passwd passphrase secret_ secrets_ secretkey credential webhook _jwt_ apikey accesskey privatekey authkey
    _api_key _access_key _private_key _auth_key _api_token _access_token _auth_token _hf_token_
    _token_value_ _token_string_`),
  /** Elsewhere in a name these are ordinary, as in `--key-dim` and `--token-budget`. */
  atEnd: words(`
    _key_ token_ _pass_ _pwd_ _pw_ _auth_ _oauth_ _authorization_ _bearer_ _cookie_ _cookies_ _cred_ _creds_ _pat_
    _license_ _signature_`),
  /** Names that end so hold no secret, whatever the lists above say. */
  ordinaryEnds: [
    ...words('_file_ _path_ _dir_ _env_ _var_ _name_ _stdin_ _type_ _length_'),
    ...before(
      'token',
      'bos eos eod eot pad unk sep cls mask start end stop special image class first last per max num',
    ),
    ...before('key', 'sort cache partition primary group public index input output text label data json jsonl prompt'),
    ...before('key', 'image column field metric target source split dict content question answer response feature'),
    ...before('pass', 'forward backward single two multi first second per low high'),
    ...before('auth', 'no'),
  ],
  /** As they are written, and only in a URL's query. */
  inQuery: ['sig', 'code'],
};

/** A secret's name with one of these values, or with a number of up to three digits, is a setting. */
export const settingValues = words('true false yes no on off none null');

/** They stand between a header's name and its secret. */
export const schemes = ['Bearer ', 'bearer ', 'Basic ', 'Token ', 'token '];

export interface TokenShape {
  /** It stays readable, and follows no letter or digit. */
  prefix: string;
  /** What may follow besides letters and digits, and the fewest characters that make a token. */
  also: string;
  least: number;
}

const shapes = (prefixes: string[], also: string, least: number): TokenShape[] =>
  prefixes.map((prefix) => ({ prefix, also, least }));

export const tokenShapes: TokenShape[] = [
  // Hugging Face, GitHub, npm, Groq, Replicate, Stripe
  ...shapes(words('hf_ api_org_ ghp_ gho_ ghu_ ghs_ ghr_ npm_ gsk_ r8_ sk_live_ rk_live_'), '', 20),
  // OpenAI and Anthropic, GitHub, GitLab, Google, NVIDIA, Weights & Biases, PyPI, Docker
  ...shapes(words('sk- github_pat_ glpat- AIza nvapi- wandb_v1_ pypi-AgE dckr_pat_'), '_-', 20),
  // JSON web tokens, Google's OAuth, Vault, Slack
  ...shapes(words('eyJ ya29. hvs. xoxb- xoxp- xoxa- xoxs- xapp-'), '_-.', 20),
  // AWS
  ...shapes(words('AKIA ASIA'), '', 16),
  ...shapes(['hooks.slack.com/services/', 'discord.com/api/webhooks/'], '_-/', 20),
  ...shapes(['Bearer ', 'wandb login '], '_-.~+/=', 16),
  ...shapes(['-----BEGIN '], '-+/=:,\\ \r\n', 20),
];
