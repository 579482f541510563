// Each load generator, and a check that a server's answers to it are right.
import { execFile } from 'node:child_process';
import { createSocket } from 'node:dgram';
import { once } from 'node:events';
import { get } from 'node:http';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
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

/** Lines from mosquitto_pub to mosquitto_sub, which ends once it has them all. */
export function mqttLoad(qos: 0 | 1): Load {
  async function relay(port: number, lines: readonly string[]): Promise<number> {
    const topic = `bench/${Math.random()}`;
    const flags = ['-h', '127.0.0.1', '-p', port, '-t', topic, '-q', qos].map(String);
    await output(['mosquitto_pub', ...flags, '-r', '-m', 'ready']);
    const options = { maxBuffer: Infinity, timeout: 120_000 };
    const heard = promisify(execFile)('mosquitto_sub', [...flags, '-C', `${lines.length + 1}`], options);
    // The retained message shows that the subscription stands.
    await Promise.race([once(heard.child.stdout as Readable, 'data'), heard]);
    const input = `${lines.join('\n')}\n`;
    const started = performance.now();
    const sent = promisify(execFile)('mosquitto_pub', [...flags, '-l'], options);
    sent.child.stdin?.end(input);
    const [[ended, { stdout }]] = await Promise.all([
      heard.then((result) => [performance.now(), result] as const),
      sent,
    ]);
    if (stdout !== `ready\n${input}`) throw new Error('messages were lost or changed');
    return lines.length / ((ended - started) / 1000);
  }
  return {
    check: async (port) => void (await relay(port, [BODY])),
    // With QoS 1, a burst stays within the 65,535 packet ids of its publisher.
    run: (port, secs) =>
      relay(
        port,
        Array.from({ length: qos === 0 ? secs * 100_000 : 50_000 }, (_, at) => `${BODY} ${at}`),
      ),
  };
}
