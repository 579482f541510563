// Events a second for an echo in each kind of handler, through the built command over loopback TCP.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { cpus, tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

const NETGET = fileURLToPath(new URL('../dist/cli/netget.cjs', import.meta.url));
const CONNECTIONS = 16;
const WARM_UP_MS = 700;
const MEASURE_MS = 1500;
const REPLY_TIMEOUT_MS = 10_000;
/** Go may have to compile its standard library first. */
const START_TIMEOUT_MS = 120_000;
const TARGET = { name: 'python, resident', rate: 5000 };

const plain = (language: string, code: string): object => ({ type: 'script', language, code });
const resident = (language: string, code: string): object => ({ ...plain(language, code), resident: true });
const JS_PLAIN = `console.log(JSON.stringify([{ type: 'send_tcp_data', data: input.event.data }]))`;
const JS_RESIDENT = `const handle = (_, { data }) => [{ type: 'send_tcp_data', data }]`;

const HANDLERS: Record<string, object> = {
  'static rule': { type: 'static', actions: [{ type: 'send_tcp_data', data: '{{event.data}}' }] },
  'python, resident': resident(
    'python',
    `def handle(event_type, event, message):\n  return [{'type': 'send_tcp_data', 'data': event['data']}]`,
  ),
  'python, plain': plain(
    'python',
    `import json, sys\nprint(json.dumps([{'type': 'send_tcp_data', 'data': json.load(sys.stdin)['event']['data']}]))`,
  ),
  'perl, resident': resident('perl', `sub handle { [{ type => 'send_tcp_data', data => $_[1]{data} }] }`),
  'perl, plain': plain(
    'perl',
    `use JSON::PP; print encode_json([{ type => 'send_tcp_data', data => decode_json(<STDIN>)->{event}{data} }])`,
  ),
  'node, resident': resident('node', JS_RESIDENT),
  'node, plain': plain('node', JS_PLAIN),
  'go, resident': resident(
    'go',
    `func handle(_ string, event, _ map[string]any) any {
      return []any{map[string]any{"type": "send_tcp_data", "data": event["data"]}} }`,
  ),
  'go, plain': plain(
    'go',
    `data := input["event"].(map[string]any)["data"]
    json.NewEncoder(os.Stdout).Encode([]any{map[string]any{"type": "send_tcp_data", "data": data}})`,
  ),
  'sandbox, resident': resident('javascript', JS_RESIDENT),
  'sandbox, plain': plain('javascript', JS_PLAIN),
};

/** Sends one message at a time until `end`, checks each echo, and resolves to how many there were. */
function converse(port: number, name: number, end: number): Promise<number> {
  const socket = connect({ port, host: '127.0.0.1', noDelay: true, timeout: REPLY_TIMEOUT_MS }).setEncoding('utf8');
  let count = 0;
  let heard = '';
  const message = (): string => `peer ${name} says ${count}\n`;
  return new Promise<number>((resolve, reject) => {
    socket.on('error', reject);
    socket.on('timeout', () => reject(new Error('no answer came')));
    socket.on('close', () => reject(new Error('the server closed the connection')));
    socket.on('data', (text) => {
      heard += text;
      if (heard.length < message().length) return;
      if (heard !== message()) return reject(new Error(`a wrong answer came: ${JSON.stringify(heard)}`));
      heard = '';
      count++;
      if (performance.now() < end) socket.write(message());
      else resolve(count);
    });
    socket.write(message());
  }).finally(() => socket.destroy());
}

async function eventsASecond(port: number, durationMs: number): Promise<number> {
  const start = performance.now();
  const counts = await Promise.all(
    Array.from({ length: CONNECTIONS }, (_, name) => converse(port, name, start + durationMs)),
  );
  return (counts.reduce((sum, count) => sum + count) * 1000) / (performance.now() - start);
}

async function report(ports: number[]): Promise<void> {
  console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.version}, ${CONNECTIONS} connections\n`);
  console.log('| Handler | Events/s | Ratio to a static rule |\n|---|--:|--:|');
  const rates = new Map<string, number>();
  for (const [index, name] of Object.keys(HANDLERS).entries()) {
    const port = ports[index] as number;
    try {
      await eventsASecond(port, WARM_UP_MS);
      const rate = await eventsASecond(port, MEASURE_MS);
      rates.set(name, rate);
      const ratio = rate / Number(rates.get('static rule'));
      console.log(`| ${name} | ${Math.round(rate).toLocaleString('en')} | ${ratio.toFixed(3)} |`);
    } catch (error) {
      console.log(`| ${name} | failed: ${(error as Error).message} | |`);
      process.exitCode = 1;
    }
  }
  const met = Number(rates.get(TARGET.name)) >= TARGET.rate;
  console.log(`\nThe target of ${TARGET.rate} events/s for "${TARGET.name}" is ${met ? 'met' : 'missed'}.`);
}

const folder = mkdtempSync(join(tmpdir(), 'netget-bench-'));
const [document, readyFile] = [join(folder, 'servers.json'), join(folder, 'ready.json')];
const actions = Object.values(HANDLERS).map((handler) => ({
  type: 'open_server',
  protocol: 'tcp',
  port: 0,
  event_handlers: [{ event_pattern: 'tcp_data_received', handler }],
}));
writeFileSync(document, JSON.stringify({ actions }));
const flags = ['--no-model', '--log-level', 'warn', '--load', document, '--ready-file', readyFile];
const netget = spawn(process.execPath, [NETGET, ...flags], {
  cwd: folder,
  env: { ...process.env, XDG_DATA_HOME: folder, XDG_CONFIG_HOME: folder },
  stdio: ['ignore', 'ignore', 'inherit'],
});
const exited = once(netget, 'exit');
try {
  const deadline = performance.now() + START_TIMEOUT_MS;
  while (!existsSync(readyFile)) {
    if (netget.exitCode !== null || performance.now() > deadline) throw new Error('netget did not start');
    await sleep(20);
  }
  const { servers } = JSON.parse(readFileSync(readyFile, 'utf8')) as { servers: { port: number }[] };
  await report(servers.map(({ port }) => port));
} finally {
  netget.kill();
  const timer = setTimeout(() => netget.kill('SIGKILL'), 5000);
  await exited;
  clearTimeout(timer);
  rmSync(folder, { recursive: true, force: true });
}
