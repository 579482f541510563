// Commands about what runs.
import { homedir } from 'node:os';
import { extname, resolve } from 'node:path';
import { RunError } from '../base/errors.ts';
import { oneLine, plural } from '../base/text.ts';
import { canSaveTo, openingOf } from '../desk/export.ts';
import { commandToTry } from '../engine/announce.ts';
import { loadDocument, saveDocument } from '../engine/document.ts';
import type { Server } from '../engine/server.ts';
import { formatAddress } from '../transport/address.ts';
import { compact } from './cells.ts';
import { act, type Command, leadingId, type Shell, WrongArguments } from './command.ts';
import { modelName } from './footer.ts';
import { writtenValue } from './written.ts';

const MAX_LISTED_PEERS = 20;

function instanceIds({ desk }: Shell): string[] {
  return desk.engine.roster.all.map(({ id }) => String(id));
}

/** No shell has been through the name, so ~ is still to be expanded. */
function pathOf(name: string, root: string): string {
  return resolve(root, name.replace(/^~(?=[\\/])/, homedir));
}

function trafficOf({ bytesRead, bytesWritten }: Server['traffic']): string {
  return `${compact(bytesRead)} bytes in, ${compact(bytesWritten)} out`;
}

function serverStatus(server: Server): string[] {
  const peers = [...server.peers.values()];
  return [
    `${server.label} on ${formatAddress(server.address)}: ${plural(server.events, 'event')}, ${trafficOf(server.traffic)}${server.malformed ? `, ${server.malformed} malformed` : ''}`,
    `  try: ${commandToTry(server)}`,
    ...peers
      .slice(0, MAX_LISTED_PEERS)
      .map(({ id, remote, traffic }) => `  #${id} ${formatAddress(remote)}: ${trafficOf(traffic)}`),
    ...(peers.length > MAX_LISTED_PEERS ? [`  … and ${peers.length - MAX_LISTED_PEERS} more peers`] : []),
  ];
}

export const INSTANCE_COMMANDS: Record<string, Command> = {
  status: {
    about: 'Show servers, peers, clients and tasks',
    run(_, { desk, say }) {
      const { servers, clients, scheduler } = desk.engine;
      const lines = [
        ...servers.flatMap(serverStatus),
        ...clients.map(
          ({ label, address, events }) => `${label} to ${formatAddress(address)}: ${plural(events, 'event')}`,
        ),
        ...scheduler.list().map(({ task_id, executions }) => `task ${task_id}: ${plural(Number(executions), 'run')}`),
      ];
      say(
        [...(lines.length > 0 ? lines : ['Nothing is running.']), `Model: ${modelName(desk)}`].map(oneLine).join('\n'),
      );
    },
  },
  stop: {
    takes: '[ID | task NAME | all]',
    about: 'Stop one server, client, connection or task, or everything',
    choices: (shell) => [...instanceIds(shell), 'all'],
    async run(words, { desk: { engine }, say }) {
      const { roster, scheduler } = engine;
      const cancel = (task: string): string => {
        scheduler.cancel(task);
        return `task ${task} has stopped.`;
      };
      const task = /^task\s+(.+)$/i.exec(words)?.[1];
      if (task) return say(cancel(task));
      const [id, rest] = leadingId(words);
      if (id === undefined ? !/^(?:all)?$/i.test(rest) : rest) throw new WrongArguments();
      const role = /^(?:server|client)/i.exec(words)?.[0].toLowerCase();
      const isPeer = /^(?:conn|peer)/i.test(words) || engine.servers.some(({ peers }) => peers.has(Number(id)));
      if (isPeer && !role) {
        roster.peer(Number(id)).disconnect();
        return say(`#${id} is disconnected.`);
      }
      // A global task could open a server again.
      const tasks = id === undefined ? scheduler.fieldsOf().map(({ task_id }) => cancel(task_id)) : [];
      const instances =
        id === undefined ? roster.all : [role ? roster.named({ [`${role}_id`]: id }) : roster.instance(id)];
      await Promise.all(instances.map((instance) => instance.close()));
      say([...instances.map(({ label }) => `${label} has stopped.`), ...tasks].join('\n') || 'Nothing is running.');
    },
  },
  update: {
    takes: 'ID INSTRUCTION | ID {FIELDS}',
    about: "Replace an instance's instruction, or other fields",
    choices: instanceIds,
    async run(words, shell) {
      const [id, rest] = leadingId(words);
      if (id === undefined || !rest) throw new WrongArguments();
      const { role } = shell.desk.engine.roster.instance(id);
      const fields = rest.startsWith('{') ? await writtenValue(rest) : { instruction: rest };
      await act(shell, { ...(fields as object), type: `update_${role}`, [`${role}_id`]: id });
    },
  },
  save: {
    takes: '[ID] NAME',
    about: 'Write what runs as a document',
    choices: instanceIds,
    async run(words, { desk: { engine, root }, say }) {
      const [id, name] = leadingId(words);
      if (!name) throw new WrongArguments();
      // Servers come first, since a client may connect to one.
      const instances = id === undefined ? [...engine.servers, ...engine.clients] : [engine.roster.instance(id)];
      if (instances.length === 0) throw new RunError('Nothing is running, so there is nothing to save.');
      const file = extname(name) ? name : `${name}.netget`;
      const path = pathOf(file, root);
      if (!(await canSaveTo(path)))
        throw new RunError(`${file} exists, and is not a netget document. Choose another name.`);
      await saveDocument(
        path,
        instances.map((instance) => openingOf(instance, engine)),
      );
      say(`Saved ${plural(instances.length, 'instance')}. Start again with /load ${name}`);
      const isPartial = id === undefined && engine.scheduler.fieldsOf().length + engine.holdings.databases().length > 0;
      if (isPartial) say('Global tasks and databases are not in it.');
    },
  },
  load: {
    takes: 'NAME',
    about: 'Run a document',
    async run(name, shell) {
      if (!name) throw new WrongArguments();
      await shell.apply(await loadDocument(pathOf(name, shell.desk.root)));
    },
  },
  sqlite: {
    takes: '[DATABASE [SQL]]',
    about: 'List the databases or their tables, or run SQL',
    choices: ({ desk }) => desk.engine.holdings.databases().map(({ name }) => name),
    async run(words, shell) {
      const { say } = shell;
      const { engine } = shell.desk;
      const databases = engine.holdings.databases();
      const [, first = '', rest = ''] = /^(\S*)\s*(.*)$/s.exec(words) ?? [];
      if (!first)
        return say(
          databases.map(({ id, name, owner }) => `${id} ${name} (${owner})`).join('\n') || 'No database is open.',
        );
      const isNamed =
        databases.length !== 1 || databases.some(({ id, name }) => [name, `${id}`, `db-${id}`].includes(first));
      const sql = (isNamed ? rest : words) || "select name, sql from sqlite_master where type = 'table'";
      const { columns, rows, changes } = await shell.wait((signal) =>
        engine.holdings.query(isNamed ? first : Number(databases[0]?.id), sql, undefined, signal),
      );
      const cell = (value: unknown): string => oneLine(typeof value === 'string' ? value : JSON.stringify(value));
      say(
        columns.length > 0
          ? [columns, ...rows].map((row) => row.map(cell).join('\t')).join('\n')
          : `${plural(changes, 'row')} changed.`,
      );
    },
  },
};
