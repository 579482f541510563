// Commands about exchanges and peers.
import type { Intercept } from '../answer/intercepts.ts';
import { RunError } from '../base/errors.ts';
import { oneLine } from '../base/text.ts';
import { eventLine, levelOf } from '../engine/exchange-line.ts';
import { act, type Command, leadingId, type Shell, WrongArguments } from './command.ts';
import { describeEvent, describeExchange } from './inspect.ts';
import { signatures, writtenActions } from './written.ts';

const MAX_LISTED = 20;

function peerIds({ desk }: Shell): string[] {
  return desk.engine.servers.flatMap(({ peers }) => [...peers.keys()].map(String));
}

function interceptIds({ desk }: Shell): string[] {
  return desk.engine.intercepts.list().map(({ id }) => String(id));
}

function interceptNamed(id: number, { desk }: Shell): Intercept {
  const found = desk.engine.intercepts.list().find((one) => one.id === id);
  if (!found) throw new RunError(`Intercept ${id} is not waiting. /answer lists those that are.`);
  return found;
}

export const PEER_COMMANDS: Record<string, Command> = {
  inspect: {
    takes: '[N]',
    about: 'Show exchange N, or the last one, in full and in hex',
    run(words, { desk: { engine, log }, say, width }) {
      const [id, rest] = leadingId(words.replace(/^\[(\d+)\]$/, '$1'));
      if (rest) throw new WrongArguments();
      const last = engine.journal.exchanges.findLast(({ question, outcome }) => levelOf(question, outcome) !== 'debug');
      say(
        describeExchange(engine.journal.find(id ?? last?.id ?? (engine.journal.lastId || 1)), log.secrets, width).join(
          '\n',
        ),
      );
    },
  },
  send: {
    takes: 'ID TEXT | ID {ACTION}',
    about: "Send to a peer, to all of a server's, or through a client",
    choices: (shell) => [...peerIds(shell), ...shell.desk.engine.roster.all.map(({ id }) => String(id))],
    async run(words, shell) {
      const [id, text] = leadingId(words);
      if (id === undefined || !text) throw new WrongArguments();
      const { roster } = shell.desk.engine;
      const instance = roster.get(id) ?? roster.servers.find(({ peers }) => peers.has(id));
      if (!instance) throw new RunError(`There is no peer, server or client ${id}. /status lists them.`);
      if (instance.role === 'client') {
        const actions = await writtenActions(text, instance.setup.definition.actions);
        return act(shell, ...actions.map((action) => ({ type: 'send_to_client', client_id: id, action })));
      }
      const { pushes } = instance.definition;
      if (Object.keys(pushes).length === 0)
        throw new RunError(`${instance.label} can only answer. It cannot send unasked.`);
      if (instance.peers.size === 0) throw new RunError(`${instance.label} has no peer to send to.`);
      const to = instance.id === id ? { type: 'broadcast' } : { type: 'send_to_peer', connection_id: id };
      await act(
        shell,
        ...(await writtenActions(text, pushes)).map((action) => ({ ...to, server_id: instance.id, action })),
      );
      shell.say(`Sent to ${instance.id === id ? `every peer of #${id}` : `#${id}`}.`);
    },
  },
  disconnect: {
    takes: 'ID',
    about: 'Disconnect a peer',
    choices: peerIds,
    run(words, { desk, say }) {
      const [id, rest] = leadingId(words);
      if (id === undefined || rest) throw new WrongArguments();
      desk.engine.roster.peer(id).disconnect();
      say(`#${id} is disconnected.`);
    },
  },
  answer: {
    takes: '[N [TEXT | {ACTION}]]',
    about: 'List, show or answer the events that wait for you',
    choices: interceptIds,
    async run(words, shell) {
      const { engine, log } = shell.desk;
      const [id, text] = leadingId(words);
      if (id === undefined && text) throw new WrongArguments();
      if (id === undefined) {
        const waiting = engine.intercepts.list().slice(0, MAX_LISTED);
        return shell.say(
          waiting.map((one) => oneLine(`${one.id} ${eventLine(one.question, log.secrets)}`)).join('\n') ||
            'Nothing waits for you.',
        );
      }
      const { question } = interceptNamed(id, shell);
      const { answers } = question.spec;
      if (text) return engine.intercepts.answer(id, await writtenActions(text, answers));
      shell.say([...describeEvent(question, log.secrets, shell.width), `Answers: ${signatures(answers)}`].join('\n'));
    },
  },
  fail: {
    takes: 'N',
    about: 'Refuse an event that waits for you',
    choices: interceptIds,
    run(words, { desk }) {
      const [id, rest] = leadingId(words);
      if (id === undefined || rest) throw new WrongArguments();
      desk.engine.intercepts.fail(id);
    },
  },
};
