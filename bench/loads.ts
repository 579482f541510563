// Each load generator, and a check that a server's answers to it are right.
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { get } from 'node:http';
import { text } from 'node:stream/consumers';
import { decode, encode } from 'dns-packet';
import { file, output } from './programs.ts';

export const BODY = 'Hello, Ada';
export const PATH = '/hello?name=Ada';
export const RECORD = { name: 'app.test', address: '10.0.0.5' };

export interface Load {
  /** Throws unless the server answers rightly. */
  check(port: number): Promise<void>;
  /** Gives answers a second. It throws if any was an error. */
  run(port: number, secs: number): Promise<number>;
}

function numberIn(report: string, pattern: RegExp): number {
  const found = pattern.exec(report)?.[1];
  if (!found) throw new Error(`unexpected report:\n${report}`);
  return Number(found);
}

export const HTTP: Load = {
  async check(port) {
    const [response] = await once(get({ host: '127.0.0.1', port, path: PATH, agent: false }), 'response');
    const body = await text(response);
    if (response.statusCode !== 200 || body !== BODY) throw new Error(`wrong answer: ${response.statusCode} ${body}`);
  },
  async run(port, secs) {
    const report = await output([
      'wrk',
      '-t1',
      '-c64',
      `-d${secs}s`,
      '--timeout',
      '10s',
      `http://127.0.0.1:${port}${PATH}`,
    ]);
    if (/Non-2xx|Socket errors/.test(report)) throw new Error(`wrong answers:\n${report}`);
    return numberIn(report, /Requests\/sec:\s+([\d.]+)/);
  },
};

export function redisLoad(command: 'get' | 'set', pipeline: number): Load {
  return {
    async check(port) {
      const value = String(Math.random());
      await output(['redis-cli', '-p', port, 'set', 'key:__rand_int__', value]);
      const read = await output(['redis-cli', '-p', port, 'get', 'key:__rand_int__']);
      if (read.trim() !== value) throw new Error(`wrong answer: ${read}`);
    },
    // redis-benchmark stops with a failure at the first error reply.
    async run(port, secs) {
      const count = secs * (pipeline > 1 ? 400_000 : 60_000);
      const report = await output([
        'redis-benchmark',
        '-p',
        port,
        '-c',
        50,
        '-n',
        count,
        '-P',
        pipeline,
        '-t',
        command,
        '--csv',
      ]);
      return numberIn(report, /"[GS]ET","([\d.]+)"/);
    },
  };
}

/** `isEcho` is for the bare socket, which sends the question back. */
export function dnsLoad(isEcho = false): Load {
  return {
    async check(port) {
      const socket = createSocket('udp4');
      socket.send(
        encode({ type: 'query', id: 7, flags: 256, questions: [{ type: 'A', name: RECORD.name }] }),
        port,
        '127.0.0.1',
      );
      const [reply] = await once(socket, 'message', { signal: AbortSignal.timeout(300) }).finally(() => socket.close());
      const { id, answers = [] } = decode(reply);
      if (id !== 7 || !(isEcho || answers.some((answer) => 'data' in answer && answer.data === RECORD.address)))
        throw new Error('wrong answer');
    },
    async run(port, secs) {
      const report = await output([
        'dnsperf',
        '-s',
        '127.0.0.1',
        '-p',
        port,
        '-l',
        secs,
        '-q',
        64,
        '-d',
        file('queries', `${RECORD.name} A\n`),
      ]);
      if (!/Response codes:\s+NOERROR \d+ \(100.00%\)/.test(report)) throw new Error(`wrong answers:\n${report}`);
      return numberIn(report, /Queries per second:\s+([\d.]+)/);
    },
  };
}
