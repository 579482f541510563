import { JAVASCRIPT_SERVICE_NAMES, JAVASCRIPT_SERVICES } from '../script-services.ts';
import { MUST_DEFINE_HANDLE, type Runtime } from './runner.ts';

const RUNNER = String.raw`(() => {
  const fs = require('node:fs');
  const { Readable, Writable } = require('node:stream');
  const { parse, stringify } = JSON;
  const { readSync, writeSync, readFileSync, readFile } = fs;
  const [exit, soon] = [process.reallyExit.bind(process), setImmediate];
  const jobs = new (require('node:net').Socket)({ fd: 4, writable: false });
  const file = require('node:path').resolve('script.js');
  const load = require('node:module').createRequire(file);
  const EXIT = Symbol('process.exit');
  let setup, compiled, event;

  const put = (fd, data) => {
    const bytes = Buffer.from(data);
    for (let at = 0; at < bytes.length; ) at += writeSync(fd, bytes, at);
  };
  const chunk = Buffer.alloc(65536);
  const services = (${JAVASCRIPT_SERVICES})((request) => {
    if (event?.verdict) throw EXIT;
    put(3, 'C' + request + '\n');
    const parts = [];
    do parts.push(Buffer.from(chunk.subarray(0, readSync(3, chunk) || exit(1))));
    while (parts.at(-1).at(-1) !== 10);
    return Buffer.concat(parts).toString();
  });
  const describe = (error) => {
    if (!(error instanceof Error)) return 'E' + stringify('it threw ' + require('node:util').inspect(error));
    const line = /<script>:(\d+)/.exec(error.stack)?.[1];
    const place = line ? ' (line ' + Math.min(line, setup.code.trimEnd().split('\n').length) + ')' : '';
    return 'E' + stringify(error.name + ': ' + error.message + place);
  };

  const define = (name, get) => Object.defineProperty(process, name, { get, configurable: true });
  for (const [fd, name] of [[1, 'stdout'], [2, 'stderr']]) {
    const stream = new Writable({ write: (data, _, done) => (event?.verdict || put(fd, data), done()) });
    Object.assign(stream, { fd, end: (data) => (data?.length && stream.write(data), stream) });
    define(name, () => stream);
  }
  const stdin = (options) => {
    const [bytes, encoding] = [Buffer.from(event?.json ?? ''), options?.encoding ?? options];
    return typeof encoding === 'string' ? bytes.toString(encoding) : bytes;
  };
  const isStdin = (path) => path === 0 || path === '/dev/stdin';
  fs.readFileSync = (path, options) => (isStdin(path) ? stdin(options) : readFileSync(path, options));
  fs.readFile = (path, ...rest) => (isStdin(path) ? void soon(rest.pop(), null, stdin(rest[0])) : readFile(path, ...rest));
  define('stdin', () => ((event ?? {}).stdin ??= Object.assign(Readable.from([stdin()], { objectMode: false }), { fd: 0 })));

  // Undeclared variables land on the global object, and belong to one copy as the declared ones do.
  globalThis.input = undefined;
  const builtIn = new Set(Object.keys(globalThis));
  const takeGlobals = () => {
    const taken = {};
    for (const name of Object.keys(globalThis)) if (!builtIn.has(name)) { taken[name] = globalThis[name]; delete globalThis[name]; }
    return taken;
  };
  let make;
  const runBody = () => {
    const module = (load.main = { exports: {} });
    return (make ??= compiled.runInThisContext())(load, module, module.exports, file, process.cwd(), ...services)();
  };

  const copies = new Map();
  let current;
  async function runResident([id, ...ended]) {
    const mine = event;
    for (const one of ended) copies.delete(one);
    const copy = copies.get(id) ?? copies.set(id, {}).get(id);
    if (copy !== current) {
      if (current) current.globals = takeGlobals();
      Object.assign(globalThis, (current = copy).globals);
    }
    const message = globalThis.input;
    let verdict;
    try {
      copy.handle ??= await runBody();
      if (!copy.handle) throw new Error('${MUST_DEFINE_HANDLE}');
      verdict = 'A' + (stringify(await copy.handle(message.event_type_id, message.event, message)) ?? 'null');
    } catch (error) {
      verdict = describe(error);
    }
    if (event === mine) finish(verdict);
  }

  function finish(verdict) {
    event = undefined;
    if (!setup.resident) for (const fd of [1, 2]) put(fd, setup.marker);
    put(3, verdict + '\n');
    advance();
  }

  // A plain script is over when nothing is left to wait for, as it would be in a process of its own.
  const timers = new Set();
  const { setTimeout: later, setInterval: every } = globalThis;
  const tracked = (start) => Object.assign((...values) => {
    const timer = start(...values);
    timers.add(timer);
    return timer;
  }, start);
  function drained() {
    if (!event || setup.resident) return;
    const verdict = event.verdict ?? 'X' + (process.exitCode ?? 0);
    try {
      if (!event.verdict) process.emit('exit', process.exitCode ?? 0);
    } catch {}
    for (const timer of timers) clearTimeout(timer);
    timers.clear();
    for (const name of process.eventNames())
      for (const listener of process.listeners(name)) if (!ours.has(listener)) process.off(name, listener);
    process.exitCode = undefined;
    takeGlobals();
    jobs.ref();
    finish(verdict);
  }
  function cutShort(verdict) {
    const mine = event;
    // What will not stop, or has left a socket or a child open, costs the process.
    const quit = () => {
      if (mine.verdict[0] === 'E') put(2, parse(mine.verdict.slice(1)) + '\n');
      exit(mine.verdict[0] === 'E' ? 1 : Number(mine.verdict.slice(1)));
    };
    if (mine.verdict) return void (++mine.stops > 100 && quit());
    Object.assign(mine, { verdict, stops: 0 });
    for (const timer of timers) clearTimeout(timer);
    later(() => event === mine && quit(), 50).unref();
  }
  function failed(error) {
    if (error === EXIT) return;
    if (!event) put(2, parse(describe(error).slice(1)) + '\n');
    else if (setup.resident) finish(describe(error));
    else cutShort(describe(error));
  }
  process.exit = (status = process.exitCode ?? 0) => {
    if (setup.resident) throw new Error('it exited with status ' + status);
    if (event) cutShort('X' + (status & 255));
    throw EXIT;
  };
  process.on('beforeExit', drained).on('uncaughtException', failed).on('unhandledRejection', failed);
  const ours = new Set(process.eventNames().flatMap((name) => process.listeners(name)));

  function start() {
    const ending = setup.resident ? ";return typeof handle === 'function' ? handle : module.exports.handle;" : '';
    const names = 'require, module, exports, __filename, __dirname, ${JAVASCRIPT_SERVICE_NAMES}';
    const text = '(' + names + ') => async function () {' + setup.code.replace(/^#!/, '//') + '\n' + ending + '}';
    const vm = require('node:vm');
    const importModuleDynamically = vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER;
    if (!setup.resident) Object.assign(globalThis, { setTimeout: tracked(later), setInterval: tracked(every) });
    try {
      compiled = new vm.Script(text, { filename: '<script>', importModuleDynamically });
      put(3, 'R\n');
    } catch (error) {
      put(3, describe(error) + '\n');
    }
  }

  let header, part = '';
  function onLine(line) {
    if (!setup) return start((setup = parse(line)));
    if (!header) return void (header = line.split(' '));
    queued.push([header, line]);
    header = undefined;
    advance();
  }
  const queued = [];
  function advance() {
    if (event || queued.length === 0) return;
    const [ids, json] = queued.shift();
    [event, globalThis.input] = [{ json }, parse(json)];
    if (setup.resident) return void runResident(ids);
    jobs.unref();
    runBody().then((value) => value?.actions || Array.isArray(value) ? console.log(stringify(value)) : undefined).catch(failed);
  }
  jobs.setEncoding('utf8').on('end', () => exit(0)).on('data', (text) => {
    const lines = text.split('\n');
    lines[0] = part + lines[0];
    part = lines.pop();
    lines.forEach(onLine);
  });
})()`;

export const NODE: Runtime = {
  programs: [process.execPath],
  holdsCopies: true,
  prepare: async (program) => ({ program, args: ['--no-warnings', '-e', RUNNER] }),
};
