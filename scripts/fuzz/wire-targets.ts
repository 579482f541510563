// Every protocol with a port, in both roles. Its examples are the corpus, so a new one needs nothing here.

import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { RunError, UsageError } from '../../src/base/errors.ts';
import type { Server } from '../../src/engine/server.ts';
import type { Example } from '../../src/kit/about.ts';
import type { Action } from '../../src/kit/vocabulary.ts';
import { exampleActions } from '../../src/manual/protocol-page.ts';
import type { Entry } from '../../src/protocols/registry.ts';
import { PAIRS } from '../pairs.ts';
import { type Conversation, record, replay, saidBy, sayInDatagrams, sayOnStream, type Turn } from './conversation.ts';
import type { Dice } from './dice.ts';
import { openEndpoint } from './endpoint.ts';
import { mutate, mutateText } from './mutate.ts';
import { DEEPER_STEPS, MORE_STATEMENTS, SERVER_PARAMS } from './samples.ts';
import { Stage } from './stage.ts';
import { type Session, SLIP, showBytes, type Target } from './target.ts';

const PROBE_WAIT_MS = 10_000;
/** How long a mock server waits for the client's turn before it takes its own. */
const PATIENCE_MS = 15;
const REPLY_TIMEOUT_SECS = 0.1;
/** Fields of a step that hold a language, and never an address. */
const STATEMENT_FIELDS = ['query', 'command'];

interface Scene extends Conversation {
  server: Server;
  example: Example;
}

function refusalOf(error: unknown): string {
  if (error instanceof RunError || error instanceof UsageError) return error.message;
  throw error;
}

async function recordScenes(stage: Stage, entry: Entry): Promise<Scene[]> {
  const examples = (await entry.about()).default.examples.filter(({ server }) => server.event_handlers);
  const steps = DEEPER_STEPS[entry.name];
  const client = steps && { sentence: '', steps, startup_params: examples[0]?.client?.startup_params };
  if (client) examples.push({ server: { sentence: 'bare', event_handlers: [] }, client });
  const scenes: Scene[] = [];
  for (const example of examples) {
    const startup_params = { ...example.server.startup_params, ...SERVER_PARAMS[entry.name] };
    const server = await stage.open<Server>({
      ...(exampleActions(entry.name, example, 0)[0] as Action),
      startup_params,
    });
    for (const conversation of await record(stage, server, example)) scenes.push({ ...conversation, server, example });
  }
  return scenes;
}

/** The scene with one of `from`'s turns mutated, left out, or taken from elsewhere. */
function spoil({ turns }: Scene, from: Turn['from'], corpus: readonly Buffer[], dice: Dice): Turn[] {
  const chosen = dice.pick(turns.filter((turn) => turn.from === from));
  return turns.flatMap((turn) => {
    if (turn !== chosen) return [turn];
    const roll = dice.below(16);
    if (roll === 0) return [];
    const bytes = roll < 3 ? dice.pick(corpus) : mutate(turn.bytes, corpus, dice);
    return roll === 1 ? [{ from, bytes }, turn] : [{ from, bytes }];
  });
}

async function fuzzServer(entry: Entry, folder: string): Promise<Session> {
  const stage = new Stage(folder);
  const scenes = await recordScenes(stage, entry);
  const corpus = scenes.flatMap(({ turns }) => saidBy('client', turns));
  const { encrypts, neverReplies } = (await entry.about()).default;
  async function answers(scene: Scene): Promise<boolean> {
    if (neverReplies) {
      const before = stage.engine.journal.lastId;
      await replay(scene.server, scene, 0);
      for (let waited = 0; stage.engine.journal.lastId === before && waited < PROBE_WAIT_MS; waited++) await sleep(1);
      return stage.engine.journal.lastId > before;
    }
    // QUIC passes over a first packet that it has seen before, so only a live client can tell.
    if (encrypts && scene.over === 'datagrams')
      return !(await stage.talk(exampleActions(entry.name, scene.example, scene.server.address.port)[1] as Action));
    return (await replay(scene.server, scene, PROBE_WAIT_MS)).length > 0 || saidBy('server', scene.turns).length === 0;
  }
  return {
    next(dice) {
      const scene = dice.pick(scenes);
      const messages = saidBy('client', spoil(scene, 'client', corpus, dice));
      async function run(): Promise<void> {
        await (scene.over === 'stream' ? sayOnStream : sayInDatagrams)(scene.server, messages);
        const isAlive = await answers(scene);
        const [bug] = stage.bugs.splice(0);
        if (bug) throw new Error(bug);
        if (!isAlive) throw new Error('the server has stopped answering');
      }
      return { input: messages.map(showBytes).join('\n'), run };
    },
    close: () => stage.engine.close(),
  };
}

/** What a reply repeated of the recorded request, such as an id, is made to repeat the live one. */
function echoing(reply: Buffer, recorded: Buffer | undefined, live: Buffer): Buffer {
  if (recorded?.length !== live.length) return reply;
  return Buffer.from(reply.map((byte, at) => (byte === recorded[at] ? (live[at] as number) : byte)));
}

/** Plays the server's turns, each when the client has spoken or has had its chance, and hangs up. */
function play(socket: Socket, turns: readonly Turn[]): void {
  const left = saidBy('server', turns);
  const step = (): void => {
    const bytes = left.shift();
    if (!bytes) return void socket.end();
    socket.write(bytes);
    patience.refresh();
  };
  const patience = setTimeout(step, turns[0]?.from === 'server' ? 0 : PATIENCE_MS);
  socket.on('data', step).on('close', () => clearTimeout(patience));
}

/**
 * The recorded server's address, where its replies hold URLs of it that a client may follow. The mock then goes by
 * another host name, so a spoilt URL is out of the client's reach and leads to no other program's port.
 */
function namedAddress({ turns }: Scene): string | undefined {
  return /:\/\/(127\.0\.0\.1:\d+)/.exec(Buffer.concat(saidBy('server', turns)).toString('latin1'))?.[1];
}

function readdressed(turn: Turn, from: string, to: string): Turn {
  const text = turn.bytes.toString('latin1').replace(new RegExp(`${from.replaceAll('.', '\\.')}(?!\\d)`, 'g'), to);
  return { ...turn, bytes: Buffer.from(text, 'latin1') };
}

async function fuzzClient(entry: Entry, folder: string): Promise<Session> {
  const stage = new Stage(folder);
  const scenes = await recordScenes(stage, entry);
  const corpus = scenes.flatMap(({ turns }) => saidBy('server', turns));
  let turns: Turn[] = [];
  const mock = await openEndpoint((scenes[0] as Scene).server, {
    stream: (socket) => play(socket, turns),
    datagram(message, _from, reply) {
      for (const bytes of saidBy('server', turns)) reply(echoing(bytes, saidBy('client', turns)[0], message));
    },
  });
  return {
    next(dice) {
      const scene = dice.pick(scenes);
      const spoilt = spoil(scene, 'server', corpus, dice);
      const client = exampleActions(entry.name, scene.example, mock.port)[1] as Action;
      const [recorded, standIn] = [namedAddress(scene), `localhost:${mock.port}`];
      const startup_params = { ...scene.example.client?.startup_params, reply_timeout_secs: REPLY_TIMEOUT_SECS };
      async function run(): Promise<void> {
        turns = recorded ? spoilt.map((turn) => readdressed(turn, recorded, standIn)) : spoilt;
        const failure = await stage
          .talk({ ...client, ...(recorded && { remote_addr: standIn }), startup_params })
          .catch(refusalOf);
        stage.engine.failures.length = 0;
        if (failure && SLIP.test(failure)) throw new Error(failure);
      }
      return { input: saidBy('server', spoilt).map(showBytes).join('\n'), run };
    },
    close: () => Promise.all([mock.close(), stage.engine.close()]),
  };
}

/** Spoils the text of a step and has the real client frame it, which reaches the parsers behind a length field. */
async function fuzzStatements(entry: Entry, folder: string): Promise<Session> {
  const stage = new Stage(folder);
  const { server, example } = (await recordScenes(stage, entry)).at(-1) as Scene;
  const client = exampleActions(entry.name, example, server.address.port)[1] as Action;
  const steps = example.client?.steps ?? [];
  const field = STATEMENT_FIELDS.find((name) => steps[0]?.[name]) as string;
  const corpus = [...steps.map((step) => String(step[field])), ...(MORE_STATEMENTS[entry.name] ?? [])];
  const startup_params = { ...example.client?.startup_params, reply_timeout_secs: 2 };
  return {
    next(dice) {
      const input = mutateText(corpus, dice);
      async function run(): Promise<void> {
        const step = { ...dice.pick(steps), [field]: input };
        const failure = await stage.talk({ ...client, startup_params, steps: [step] }).catch(refusalOf);
        stage.engine.failures.length = 0;
        const [bug] = stage.bugs.splice(0);
        if (bug || SLIP.test(failure ?? '')) throw new Error(bug ?? failure);
      }
      return { input, run };
    },
    close: () => stage.engine.close(),
  };
}

async function targetsOf(entry: Entry): Promise<Target[]> {
  const { examples, encrypts } = (await entry.about()).default;
  // Spoilt bytes get no further than a cipher, so there too the real client must frame the input.
  const hasStatements =
    (entry.family === 'database' || encrypts) &&
    examples.some(({ client }) => STATEMENT_FIELDS.some((name) => client?.steps[0]?.[name]));
  const kinds = {
    server: fuzzServer,
    ...(entry.client && { client: fuzzClient }),
    ...(hasStatements && { statements: fuzzStatements }),
  };
  return Object.entries(kinds).map(([kind, open]) => ({
    name: `${entry.name}-${kind}`,
    open: (folder) => open(entry, folder),
  }));
}

const withPorts = PAIRS.filter(({ server, local }) => server && !local);
export const WIRE_TARGETS: Target[] = (await Promise.all(withPorts.map(targetsOf))).flat();
