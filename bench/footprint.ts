// Start-up time, memory, and our own time around a model call.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, createServer, get } from 'node:http';
import { type AddressInfo, connect, type Socket } from 'node:net';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { CONTENDERS, ONE_RULE } from './contenders.ts';
import { BODY, HTTP, PATH } from './loads.ts';
import { freePort, median, netget, start } from './programs.ts';
import { atMost, type Row } from './report.ts';

const STARTS = 21;
const REQUESTS = 1_000_000;
const CONNECTIONS = 10_000;
const MODEL_CALLS = 3000;

function megabytes(pid: number): number {
  return (Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) * 1024) / 1e6;
}

export async function startUp(): Promise<Row[]> {
  const times: [number[], number[]] = [[], []];
  for (let round = 0; round < STARTS; round++) {
    for (const [at, name] of (['one rule', 'node:http'] as const).entries()) {
      const port = await freePort();
      const command = CONTENDERS[name](port);
      const began = performance.now();
      const server = await start(command, port, HTTP.check, 1);
      times[at]?.push(performance.now() - began);
      await server.stop();
    }
  }
  const [ours = 0, bare = 0] = times.map(median);
  return [
    ['Start to first answer', `${ours.toFixed(0)} ms`, `node:http ${bare.toFixed(0)} ms`, ...atMost(ours / bare, 2)],
  ];
}

async function usedConnection(port: number): Promise<Socket> {
  const socket = connect(port, '127.0.0.1');
  socket.write(`GET ${PATH} HTTP/1.1\r\nHost: x\r\n\r\n`);
  const [reply] = await once(socket, 'data');
  if (!String(reply).endsWith(BODY)) throw new Error(`wrong answer: ${reply}`);
  return socket;
}

export async function memory(): Promise<Row[]> {
  const port = await freePort();
  const command = netget({ ...ONE_RULE, startup_params: { max_connections: 2 * CONNECTIONS } }, port);
  let server = await start(command, port, HTTP.check);
  await sleep(1000);
  const idle = megabytes(server.pid);
  const load = async (requests: number): Promise<number> => {
    for (let done = 0; done < requests; ) done += 2 * (await HTTP.run(port, 2));
    return megabytes(server.pid);
  };
  const [warm, later] = [await load(REQUESTS / 2), await load(REQUESTS)];
  await server.stop();
  server = await start(command, port, HTTP.check);
  const sockets: Socket[] = [];
  while (sockets.length < CONNECTIONS)
    sockets.push(...(await Promise.all(Array.from({ length: 100 }, () => usedConnection(port)))));
  await sleep(1000);
  const held = megabytes(server.pid);
  if (sockets.some(({ destroyed }) => destroyed)) throw new Error('a connection was dropped');
  for (const socket of sockets) socket.destroy();
  await server.stop();
  const size = (value: number): string => `${value.toFixed(0)} MB`;
  return [
    ['Memory, idle', size(idle), '', '', ...atMost(idle, 100, ' MB').slice(1)],
    ['Memory, after a million more requests', size(later), `warm ${size(warm)}`, ...atMost(later / warm, 1.05)],
    ['Memory, 10,000 idle connections', size(held), '', '', ...atMost(held, 250, ' MB').slice(1)],
  ];
}

/** A stand-in for Ollama answers at once. Our time is a request through us, less two plain HTTP round trips. */
export async function modelOverhead(): Promise<Row[]> {
  const content = JSON.stringify({ actions: [{ type: 'send_http_response', status: 200, body: BODY }] });
  const backend = createServer(async (request, response) => {
    await text(request);
    const reply = { message: { content }, done: true, prompt_eval_count: 1, eval_count: 1 };
    response.end(
      `${JSON.stringify(request.url === '/api/tags' ? { models: [{ name: 'instant', size: 1 }] } : reply)}\n`,
    );
  }).listen(0, '127.0.0.1');
  await once(backend, 'listening');
  const [port, barePort] = [await freePort(), await freePort()];
  const flags = ['--ollama-url', `http://127.0.0.1:${(backend.address() as AddressInfo).port}`];
  const servers = [
    await start(netget({ protocol: 'http', instruction: 'Greet by name' }, port, ...flags), port, HTTP.check),
    await start(CONTENDERS['node:http'](barePort), barePort, HTTP.check),
  ];
  const agent = new Agent({ keepAlive: true });
  const times: [number[], number[]] = [[], []];
  for (let call = 0; call < MODEL_CALLS; call++) {
    for (const [at, server] of servers.entries()) {
      const began = performance.now();
      const [response] = await once(get({ host: '127.0.0.1', port: server.port, path: PATH, agent }), 'response');
      if ((await text(response)) !== BODY) throw new Error('wrong answer');
      times[at]?.push(performance.now() - began);
    }
  }
  agent.destroy();
  await Promise.all(servers.map((server) => server.stop()));
  backend.close();
  const [whole = 0, trip = 0] = times.map(median);
  const own = whole - 2 * trip;
  return [
    [
      'Our time around a model call',
      `${own.toFixed(2)} ms`,
      `${whole.toFixed(2)} ms with both round trips`,
      '',
      ...atMost(own, 2, ' ms').slice(1),
    ],
  ];
}
