// What lies behind SSH's cipher: command lines, key presses and SFTP packets.
import type { FilePeer } from '../../src/kit/files/ruled-files.ts';
import type { Line } from '../../src/kit/shell/console.ts';
import { ShellSession } from '../../src/kit/shell/session.ts';
import { sessionFiles } from '../../src/kit/shell/session-files.ts';
import { PacketWriter, REQUEST } from '../../src/protocols/remote-access/ssh/sftp-codec.ts';
import { SftpServer } from '../../src/protocols/remote-access/ssh/sftp-server.ts';
import { FileStore } from '../../src/stores/tree/store.ts';
import type { Connection } from '../../src/transport/connection.ts';
import { PeerFault } from '../../src/wire/fault.ts';
import { mutate, mutateText } from './mutate.ts';
import { SHELL_LINES } from './samples.ts';
import { type Session, showBytes } from './target.ts';

/** A mutation can make a sound loop that runs long. */
const PATIENCE_MS = 500;
const KEYS = [
  'ec\t é漢\x1b[D\x1b[3~\x01x\x05\r\x1b[A\x17\x15\x0c\x1bOB',
  'cat > f\rline\r\x04ls /\t\x03"open\r\x7f\x0b',
];
const STREAM = { answering: (answer: unknown) => answer } as unknown as Connection;

/** Runs `work` against a new store, which answers every event. */
async function onStore(work: (peer: FilePeer) => Promise<unknown>): Promise<void> {
  const [store, life] = [new FileStore(4 * 1024 * 1024), new AbortController()];
  const timer = setTimeout(() => life.abort(), PATIENCE_MS);
  const ask = async (_event: string, _fields: unknown, options: { store(): unknown }): Promise<unknown> => {
    const actions = await options.store();
    return actions ? { ok: true, actions } : { ok: false, reason: 'unavailable' };
  };
  const rules = { isHandled: () => false, foresee() {}, namedInRules: () => [] };
  try {
    await work({ store, storeIsOn: true, signal: life.signal, ask, ...rules } as unknown as FilePeer);
  } catch (error) {
    if (!(error instanceof PeerFault || error === life.signal.reason)) throw error;
  } finally {
    clearTimeout(timer);
    life.abort();
    await store.close();
  }
}

function lineOf(bytes: Buffer, screen?: Line['screen']): Line {
  const left = [bytes];
  return { read: async () => left.pop(), async write() {}, screen };
}

function typed(corpus: readonly string[], screen?: Line['screen']): Session {
  const identity = { username: 'name', hostname: 'server', home: '/' };
  const type = (text: string, peer: FilePeer): Promise<unknown> =>
    new Promise((resolve, reject) => {
      const host = {
        peer: { ...peer, stir() {} },
        stream: STREAM,
        identity,
        signal: peer.signal,
        isHandled: () => false,
      };
      const ask = (asked: unknown, options: unknown) => peer.ask('file_read', asked as never, options as never);
      const line = lineOf(Buffer.from(text), screen);
      new ShellSession({ ...host, ask, toReply: () => ({ runs: true }) }, line, reject)
        .interact()
        .then(resolve, reject);
    });
  return {
    next(dice) {
      const input = mutateText(corpus, dice);
      return { input, run: () => onStore((peer) => type(input, peer)) };
    },
  };
}

export async function shellLines(): Promise<Session> {
  return typed([...SHELL_LINES, SHELL_LINES.join('\n')]);
}

export async function keystrokes(): Promise<Session> {
  return typed(KEYS, { columns: 20, echoes: true });
}

export async function sftpPackets(): Promise<Session> {
  const request = (type: keyof typeof REQUEST, text: string): PacketWriter =>
    new PacketWriter(REQUEST[type], 7).text(text);
  const corpus = [
    request('mkdir', '/a').uint32(0),
    request('open', 'a/../a/f').uint32(0x0b).uint32(4).uint32(0o600),
    request('write', '0').uint64(3).text('some text'),
    request('fsetstat', '0').uint32(9).uint64(5).uint32(1).uint32(2),
    request('read', '0').uint64(1).uint32(9),
    request('fstat', '0'),
    request('close', '0'),
    request('setstat', '/a/f').uint32(1).uint64(2),
    request('extended', 'posix-rename@openssh.com').text('/a/f').text('/a/g'),
    request('opendir', '/a'),
    request('readdir', '1'),
    request('remove', '/a/g'),
  ].map((packet) => packet.packet());
  return {
    next(dice) {
      const chosen = dice.pick(corpus);
      const spoilt = Buffer.concat([Buffer.alloc(4), mutate(chosen.subarray(4), corpus, dice)]);
      spoilt.writeUInt32BE(spoilt.length - 4);
      const packets = [
        new PacketWriter(REQUEST.init, 3).packet(),
        ...corpus.map((one) => (one === chosen ? spoilt : one)),
      ];
      const serve = (peer: FilePeer): Promise<number> =>
        new SftpServer(lineOf(Buffer.concat(packets)), sessionFiles(peer, STREAM, 'name', peer.signal), '/').serve();
      return { input: showBytes(spoilt), run: () => onStore(serve) };
    },
  };
}
