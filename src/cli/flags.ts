import { Command, InvalidArgumentError, Option } from 'commander';
import { LANGUAGES, type Language } from '../answer/handler-schema.ts';
import { UsageError } from '../base/errors.ts';
import { LOG_LEVELS, type LogLevel } from '../base/log.ts';
import { DEFAULT_LIMITS } from '../desk/default-limits.ts';
import { MATURITIES, type Maturity } from '../kit/about.ts';

export interface Flags {
  words: string[];
  load: string[];
  plugin?: string[];
  server?: string;
  port?: number;
  host?: string;
  interface?: string;
  macAddress?: string;
  data?: string[];
  allowTarget?: string[];
  serverParams?: unknown;
  serverHandlers?: unknown;
  client?: string;
  connect?: string;
  clientParams?: unknown;
  clientHandlers?: unknown;
  clientSteps?: unknown;
  followUp?: string[];
  root?: string;
  env?: 'on' | 'off' | Language;
  /** False with --no-scripts. */
  scripts: boolean;
  handler?: 'any' | 'script' | 'static' | 'llm';
  allowNativeScripts?: boolean;
  minStability?: Maturity;
  webSearch?: string;
  history?: number;
  readyFile?: string;
  runFor?: number;
  exitAfterEvents?: number;
  journal?: string;
  journalMaxMb: number;
  journalKeep: number;
  metrics?: string;
  state?: string;
  stealth?: boolean;
  record?: string;
  replay?: string;
  freeze?: string;
  exec?: string;
  watch?: boolean;
  capture?: string;
  seed?: number;
  plan?: boolean;
  save?: string;
  check?: boolean;
  list?: boolean;
  clientList?: boolean;
  docs?: string | true;
  doctor?: boolean;
  setup?: string;
  mcp?: boolean;
  mcpStdio?: boolean;
  mcpHttp?: number;
  listenAddr?: string;
  mcpToken?: string;
  yes?: boolean;
  nonInteractive?: boolean;
  /** False with --no-model. */
  model?: string | false;
  ollamaUrl?: string;
  openaiUrl?: string;
  apiKey?: string;
  embeddedModel?: string;
  useEmbedded?: boolean;
  llmMaxConcurrent: number;
  llmMaxQueued: number;
  llmQueueTimeout: number;
  llmRequestTimeout: number;
  llmMaxTokens?: number;
  llmSeed?: number;
  llmTemperature?: number;
  llmTokenLimit?: number;
  llmTokenWindow: number;
  llmTokenTotal?: number;
  llmPeerRate?: number;
  llmCacheSecs?: number;
  logLevel?: LogLevel;
  debug?: boolean;
  version?: boolean;
  help?: boolean;
}

/** Node's timers take no more than 2^31 milliseconds. */
const MAX_SECONDS = 2_000_000;

function number(least: number, most: number, whole = true): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? Number.NaN : Number(text);
    if (value >= least && value <= most && (!whole || Number.isInteger(value))) return value;
    throw new InvalidArgumentError(`Give a ${whole ? 'whole ' : ''}number from ${least} to ${most}.`);
  };
}

const count = (least: number): ((text: string) => number) => number(least, 2 ** 31 - 1);
const seconds = (least: number): ((text: string) => number) => number(least, MAX_SECONDS, false);

export function command(): Command {
  const jsonOption = (name: string, about: string): Option =>
    new Option(`${name} <json>`, about).argParser((text) => {
      try {
        return JSON.parse(text);
      } catch (error) {
        // Commander would repeat the argument, which may hold a password.
        throw new UsageError(
          `${name} is not JSON${/ at position \d+/.exec(String(error))?.[0] ?? ''}. Put it in single quotes.`,
        );
      }
    });
  return new Command('netget')
    .description('Say what a network service should do, in plain words, and get a real one.')
    .argument('[words...]', 'a sentence, such as \'HTTP on port 8080: /hello says "Hi"\'')
    .helpOption(false)
    .optionsGroup('What to run:')
    .option('--load <file>', 'run a JSON or YAML document (repeatable)', (file, files: string[] = []) => [
      ...files,
      file,
    ])
    .option(
      '--plugin <file>',
      'add the protocols that this JavaScript module exports; it runs as you (repeatable)',
      (file, all: string[] = []) => [...all, file],
    )
    .option('--server <protocol>', 'one server, with no planning; the words are its instruction')
    .option('--port <n>', 'its port; 0 picks a free one', number(0, 65_535))
    .option('--host <address>', 'the address that it binds (default: 127.0.0.1)')
    .option('--interface <name>', 'the network interface of a server or client that works on a link')
    .option('--mac-address <address>', "the MAC address that it uses there (default: the interface's)")
    .option('--data <path>', 'fill its store from a file or folder (repeatable)', (path, all: string[] = []) => [
      ...all,
      path,
    ])
    .option(
      '--allow-target <host>',
      'a host or host:port that a proxy or an action may reach (repeatable)',
      (host, all: string[] = []) => [...all, host],
    )
    .addOption(jsonOption('--server-params', 'its startup parameters'))
    .addOption(jsonOption('--server-handlers', 'its event handlers'))
    .option('--client <protocol>', 'one client, with no planning; the words are its instruction')
    .option('--connect <address>', 'where it connects')
    .addOption(jsonOption('--client-params', 'its startup parameters'))
    .addOption(jsonOption('--client-handlers', 'its event handlers'))
    .addOption(jsonOption('--client-steps', 'the actions that it runs, in order'))
    .option(
      '-f, --follow-up <words>',
      'then say this to what is running (repeatable); - reads one a line from stdin',
      (words, all: string[] = []) => [...all, words],
    )
    .optionsGroup('What the model may write and use:')
    .addOption(
      new Option('--handler <kind>', 'the kind of handler (default: any)').choices(['any', 'script', 'static', 'llm']),
    )
    .addOption(
      new Option(
        '-e, --env <language>',
        'the language of its scripts; all but javascript run as you (default: on, which is javascript)',
      ).choices(['on', 'off', ...LANGUAGES.filter((name) => name !== 'js')]),
    )
    .option('--no-scripts', 'the same as --env off')
    .option('--allow-native-scripts', 'let a sentence or an MCP caller ask for a script that runs outside the sandbox')
    .option('--web-search <provider>', 'turn on web search: a SearXNG URL, ollama or brave')
    .addOption(new Option('--min-stability <level>', 'refuse protocols that are less mature').choices(MATURITIES))
    .option('--include-disabled-protocols', 'accepted for NetGet; no protocol is hidden')
    .optionsGroup('The run:')
    .option('--root <folder>', 'where files are looked for, and logs and databases are written (default: here)')
    .option('--ready-file <path>', 'write the bound addresses here once everything is up')
    .option('--run-for <seconds>', 'end with status 0 this long after everything is up', seconds(0))
    .option('--exit-after-events <n>', 'end with status 0 after this many events', count(1))
    .option('--journal <file>', 'append every exchange as a JSON line')
    .option('--journal-max-mb <n>', 'rotate it at this size; 0 never does', number(0, 1_000_000, false), 100)
    .option('--journal-keep <n>', 'rotated files to keep', number(1, 1000), 5)
    .option('--metrics <address>', 'serve /metrics and /healthz on a port, or on HOST:PORT')
    .addOption(
      new Option('--state <url>', 'share the budget, cached answers and a journal through redis://...').env(
        'NETGET_STATE',
      ),
    )
    .option('--stealth', "keep the product's name off the wire")
    .option('--save <file>', 'also write the document; YAML if the name ends in .yaml')
    .option('--plan', 'print the document and stop')
    .option('--check', 'validate the documents and stop')
    .option('--non-interactive', 'never ask anything at the terminal')
    .option('-y, --yes', 'download what is needed without asking')
    .addOption(new Option('-l, --log-level <level>', 'what goes to stderr (default: info)').choices(LOG_LEVELS))
    .option('--debug', 'log at debug level, and to netget.log too')
    .optionsGroup('As a test double:')
    .option('--exec <command>', 'run a shell command with the addresses in NETGET_* variables, and end with its status')
    .option('--watch', 'reload the --load files when they change')
    .option('--record <file>', "keep the model's and upstreams' answers, and use the model's again")
    .addOption(
      new Option('--replay <file>', 'answer from a recording, with no model and no upstream').conflicts('record'),
    )
    .option('--freeze <file>', 'at the end, write a document of rules that gives the same answers')
    .option('--seed <n>', 'make chances and faults repeatable, and seed the model', count(0))
    .option('--capture <folder>', 'write a pcap file for each instance')
    .optionsGroup('For agents:')
    .option('--mcp', 'serve MCP on stdin and stdout')
    .option('--mcp-stdio', 'the same')
    .addOption(
      new Option('--mcp-http <port>', 'serve MCP over HTTP, at /mcp')
        .argParser(number(0, 65_535))
        .conflicts(['mcp', 'mcpStdio']),
    )
    .option(
      '--listen-addr <ip>',
      'the address that it binds (default: 127.0.0.1); any other than loopback needs a token',
    )
    .option('--mcp-token <token>', 'the bearer token that it demands (default: NETGET_MCP_TOKEN)')
    .optionsGroup('The model:')
    .option('-m, --model <name>', 'the model on Ollama or an OpenAI-compatible backend')
    .option('--no-model', 'never contact or load a model')
    .option('--ollama-url <url>', 'use Ollama (default: OLLAMA_HOST, else http://localhost:11434)')
    .addOption(
      new Option('--openai-url <url>', 'use an OpenAI-compatible backend').conflicts([
        'ollamaUrl',
        'useEmbedded',
        'embeddedModel',
      ]),
    )
    .option('--api-key <key>', 'its key (default: NETGET_API_KEY, else OPENAI_API_KEY)')
    .option('--embedded-model <file>', 'a GGUF file to run locally, or a name that --doctor lists')
    .addOption(new Option('--use-embedded', 'use only the embedded backend').conflicts('ollamaUrl'))
    .option('--history <n>', 'past exchanges of a connection that the model sees', number(0, 100))
    .option('--llm-max-concurrent <n>', 'calls at once', count(1), DEFAULT_LIMITS.maxConcurrent)
    .option('--llm-max-queued <n>', 'calls that may wait; 0 lifts the limit', count(0), DEFAULT_LIMITS.maxQueued)
    .option(
      '--llm-queue-timeout <seconds>',
      'how long one may wait; 0 lifts the limit',
      seconds(0),
      DEFAULT_LIMITS.queueTimeoutSecs,
    )
    .option(
      '--llm-request-timeout <seconds>',
      'how long one may take',
      seconds(0.01),
      DEFAULT_LIMITS.requestTimeoutSecs,
    )
    .option('--llm-max-tokens <n>', 'the longest reply (default: 1024, and 1536 for a plan)', count(1))
    .option('--llm-seed <n>', 'the sampling seed', count(0))
    .option('--llm-temperature <t>', 'the sampling temperature (default: 0.3, and 0 for a plan)', number(0, 2, false))
    .option('--llm-token-limit <n>', 'tokens that may be spent in a window', count(0))
    .option('--llm-token-window <seconds>', 'the length of that window', seconds(0.01), DEFAULT_LIMITS.tokenWindowSecs)
    .option('--llm-token-total <n>', 'tokens that may be spent in all', count(0))
    .option(
      '--llm-peer-rate <n>',
      "calls a minute for one peer's address; 0 lifts the limit (default: 60, and none for loopback)",
      count(0),
    )
    .option(
      '--llm-cache-secs <seconds>',
      'reuse answers to stateless questions for this long (default: 0, and 300 with --state)',
      seconds(0),
    )
    .optionsGroup('Look and set up:')
    .option('--list', 'list the protocols')
    .option('--client-list', 'list the protocols that have a client')
    .option('--docs [protocol]', "print a protocol's page, a family's protocols, or every page")
    .option('--doctor', 'show what is installed, reachable and missing')
    .option(
      '--setup <part>',
      'install a part now: embedded (the local model), http3, or ca (the local certificate authority)',
    )
    .option('-V, --version', 'print the version')
    .option('-h, --help', 'print this');
}

const COMPANIONS = {
  server: ['port', 'host', 'data', 'serverParams', 'serverHandlers'],
  client: ['connect', 'clientParams', 'clientHandlers', 'clientSteps'],
} as const;

function flagOf(name: string): string {
  return `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}

export function parseFlags(argv: readonly string[]): Flags {
  const program = command().configureOutput({
    outputError(text) {
      throw new UsageError(
        `${text
          .replace(/^error: /, '')
          // A misspelt --api-key=KEY must not show its value.
          .replace(/^(unknown option '[^=]*)=.*'/s, "$1'")
          .trim()
          .replaceAll('\n', ' ')} (see --help)`,
      );
    },
  });
  program.parse(argv, { from: 'user' });
  const flags = { load: [], ...program.opts(), words: program.args } as unknown as Flags;
  // Commander keeps the last of the two, and --no-model must hold wherever it stands.
  if (argv.includes('--no-model') && !flags.words.includes('--no-model')) flags.model = false;
  // An unset shell variable must not quietly pick another backend, or skip a file. A key may well be absent.
  const [empty] = Object.entries(flags).find(([name, value]) => value === '' && name !== 'apiKey') ?? [];
  if (empty) throw new UsageError(`${flagOf(empty)} is empty. Give it a value, or leave it out.`);
  if (flags.useEmbedded && flags.model)
    throw new UsageError('With --use-embedded, name the model with --embedded-model.');
  for (const role of ['server', 'client'] as const) {
    const stray = COMPANIONS[role].find((name) => flags[name] !== undefined && !flags[role]);
    if (stray) throw new UsageError(`${flagOf(stray)} goes with --${role}.`);
  }
  flags.mcp ||= flags.mcpStdio;
  const forHttp = (['listenAddr', 'mcpToken'] as const).find((name) => flags[name] && flags.mcpHttp === undefined);
  if (forHttp) throw new UsageError(`${flagOf(forHttp)} goes with --mcp-http.`);
  if ((flags.mcp || flags.mcpHttp !== undefined) && (flags.plan || flags.check || flags.followUp))
    throw new UsageError('MCP cannot go with --plan, --check or --follow-up.');
  if (flags.watch && flags.load.length === 0) throw new UsageError('--watch goes with --load.');
  if (flags.exec && (flags.mcp || flags.followUp?.includes('-') || flags.plan || flags.check))
    throw new UsageError('--exec cannot go with --mcp, --follow-up -, --plan or --check.');
  if (flags.replay) flags.model = false;
  if (!flags.scripts) flags.env = 'off';
  if (flags.env === 'off' && flags.handler === 'script')
    throw new UsageError('--handler script needs scripts, and they are off.');
  if (flags.followUp && (flags.plan || flags.check))
    throw new UsageError('--follow-up needs something running, so it cannot go with --plan or --check.');
  const forEither = (['allowTarget', 'interface', 'macAddress'] as const).find((name) => flags[name]);
  if (forEither && !flags.server && !flags.client)
    throw new UsageError(`${flagOf(forEither)} needs --server or --client.`);
  if (flags.client && !flags.connect && !flags.interface) throw new UsageError('--client needs --connect ADDRESS.');
  return flags;
}
