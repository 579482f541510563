// The table of protocols, with the evidence for each role.
import { type Entry, PROTOCOLS } from '../src/protocols/registry.ts';

const LEGEND = `| Maturity | The interop suite passes with |
|---|---|
| stable | Two or more real peers |
| beta | One |
| experimental | None. Only our own other role has tried it |`;

async function row(entry: Entry): Promise<string> {
  const { peers } = (await entry.about()).default;
  const roles = (['server', 'client'] as const).map((role) =>
    entry[role] ? [`**${entry.maturity[role]}**`, peers[role]?.join(', ')].filter(Boolean).join(': ') : 'None',
  );
  return `| [${entry.name}](${entry.name}.md) | ${entry.summary} | ${roles.join(' | ')} |`;
}

async function section(family: string): Promise<string> {
  const rows = await Promise.all(PROTOCOLS.filter((entry) => entry.family === family).map(row));
  return [`## ${family}\n`, '| Protocol | What it is | Server | Client |', '|---|---|---|---|', ...rows].join('\n');
}

export async function protocolTable(): Promise<string> {
  const families = [...new Set(PROTOCOLS.map(({ family }) => family))].sort();
  const paragraphs = [
    '# Protocols',
    `This page is generated. Each of the ${PROTOCOLS.length} protocols has a page of its events, actions, parameters and examples, which \`netget --docs NAME\` prints too. With a family's name, that lists its protocols.`,
    'Beside each role are the real programs that CI runs against it. A program that is built on the same library as our side does not count. `--min-stability` refuses what is less mature.',
    LEGEND,
    ...(await Promise.all(families.map(section))),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
