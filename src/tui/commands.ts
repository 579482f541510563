// All commands: how input is recognised as one, and how Tab completes it.
import { UsageError } from '../base/errors.ts';
import { own } from '../base/json.ts';
import { nearest } from '../base/suggest.ts';
import { clip } from '../base/text.ts';
import { protocolList } from '../manual/protocol-list.ts';
import { protocolNames } from '../protocols/registry.ts';
import { wrapped } from './cells.ts';
import { type Command, type Shell, WrongArguments } from './command.ts';
import { INSTANCE_COMMANDS } from './instance-commands.ts';
import { PEER_COMMANDS } from './peer-commands.ts';
import { SETTING_COMMANDS } from './setting-commands.ts';

const USAGE_WIDTH = 26;
const KEYS = [
  'Anything else is a sentence, or a JSON or YAML document.',
  'Enter sends. Shift+Enter, Alt+Enter or Ctrl+J starts a new line. Up and Down walk the history. Tab completes.',
  'Esc cancels the model. Ctrl+L cycles the log level, and Ctrl+W toggles web search. Ctrl+C cancels, clears or quits.',
];
/** What may be typed without a slash, and the command that it is. */
const BARE: [pattern: RegExp, command: string][] = [
  [/^(status|help|quit)$/i, '/$1'],
  [/^exit$|^\/(?:exit|q)$/i, '/quit'],
  [/^close\s+(all|(?:server|client)\s+#?\d+)$/i, '/stop $1'],
  [/^model(\s+\S+)?$/i, '/model$1'],
];

function usageOf(name: string, { takes }: Command): string {
  return `/${name}${takes ? ` ${takes}` : ''}`;
}

function help(width: number): string[] {
  const commands = Object.entries(COMMANDS).flatMap(([name, command]) => {
    const usage = usageOf(name, command);
    if (usage.length < USAGE_WIDTH && USAGE_WIDTH + command.about.length < width)
      return usage.padEnd(USAGE_WIDTH) + command.about;
    return [
      ...wrapped(usage, width),
      ...wrapped(' '.repeat(USAGE_WIDTH + command.about.length < width ? USAGE_WIDTH : 4) + command.about, width),
    ];
  });
  return [...commands, ...KEYS.flatMap((line) => wrapped(line, width))];
}

const COMMANDS: Record<string, Command> = {
  ...INSTANCE_COMMANDS,
  ...PEER_COMMANDS,
  ...SETTING_COMMANDS,
  docs: {
    takes: '[PROTOCOL]',
    about: "List the protocols, or show one's page",
    choices: protocolNames,
    run: async (name, { say }) =>
      say(name ? await (await import('../manual/protocol-page.ts')).protocolPages(name) : protocolList()),
  },
  help: { about: 'Show this', run: (_, { say, width }) => say(help(width).join('\n')) },
  quit: { about: 'Stop everything and leave (Ctrl+D)', run: (_, shell) => shell.quit() },
};

/** `input` as a slash command, or undefined if it is for the model. */
export function asCommand(input: string): string | undefined {
  const [pattern, command] = BARE.find(([candidate]) => candidate.test(input)) ?? [];
  return pattern && command ? input.replace(pattern, command) : input.startsWith('/') ? input : undefined;
}

export async function runCommand(input: string, shell: Shell): Promise<void> {
  const [, typed = '', words = ''] = /^\/(\S*)\s*(.*)$/s.exec(input) ?? [];
  const name = typed.toLowerCase();
  const command = own(COMMANDS, name);
  if (!command) {
    const [close] = nearest(name, Object.keys(COMMANDS));
    throw new UsageError(
      `There is no command /${clip(typed, 40)}. ${close ? `Did you mean /${close}?` : '/help lists them.'}`,
    );
  }
  try {
    await command.run(words, shell);
  } catch (error) {
    throw error instanceof WrongArguments ? new UsageError(`Usage: ${usageOf(name, command)}`) : error;
  }
}

/** The word that ends `typed`, and what it may become. */
export function completions(typed: string, shell: Shell): { word: string; candidates: string[] } {
  const word = String(typed.slice(-200).split(/\s/).at(-1));
  const [, name, gap] = /^\/(\S*)(\s+)?\S*$/.exec(typed.slice(0, 200)) ?? [];
  const known =
    name === undefined
      ? word && !typed.startsWith('/')
        ? protocolNames()
        : []
      : gap
        ? (own(COMMANDS, name.toLowerCase())?.choices?.(shell) ?? [])
        : Object.keys(COMMANDS).map((one) => `/${one}`);
  return { word, candidates: known.filter((one) => one.startsWith(word.toLowerCase())) };
}
