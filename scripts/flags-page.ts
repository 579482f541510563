// The reference of flags, made from the command's own declarations.
import type { Option } from 'commander';
import { command } from '../src/cli/flags.ts';

function row({ flags, description, argChoices, defaultValue, envVar }: Option): string {
  const notes = [
    argChoices && `One of ${argChoices.map((choice) => `\`${choice}\``).join(', ')}`,
    envVar && `Also from \`${envVar}\``,
    defaultValue !== undefined && `The default is ${defaultValue}`,
  ];
  const meaning = [description.charAt(0).toUpperCase() + description.slice(1), ...notes.filter(Boolean)].join('. ');
  return `| \`${flags}\` | ${meaning.replace(/(?<![\w-])--[a-z][a-z-]*|NETGET_\*/g, '`$&`')} |`;
}

export function flagsPage(): string {
  const { options } = command();
  const groups = [...new Set(options.map(({ helpGroupHeading }) => helpGroupHeading))];
  const paragraphs = [
    '# Flags',
    'This page is generated, and `netget --help` prints the same. [Command line](command-line.md) explains a run.',
    ...groups.flatMap((group) => [
      `## ${group?.replace(/:$/, '')}`,
      ['| Flag | Meaning |', '|---|---|', ...options.filter((one) => one.helpGroupHeading === group).map(row)].join(
        '\n',
      ),
    ]),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
