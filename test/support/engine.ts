import { onTestFinished } from 'vitest';
import { Log } from '../../src/base/log.ts';
import { DEFAULT_LIMITS } from '../../src/desk/default-limits.ts';
import { documentOf } from '../../src/engine/document.ts';
import { Engine } from '../../src/engine/engine.ts';
import { journalLine } from '../../src/engine/journal.ts';
import { connectBackend, withModel } from '../../src/model/connect.ts';
import { Model } from '../../src/model/model.ts';

export { rule, script } from '../../src/kit/about.ts';

export function testLog() {
  const lines = [];
  return { lines, log: new Log('debug', (level, line) => lines.push(`${level}: ${line}`)) };
}

/** The real model layer, on the backend that `backend` names, such as `{ ollamaUrl }`. */
export function testModel(backend, limits = {}, log = testLog().log) {
  const installer = { consent: () => Promise.reject(new Error('no consent')), progress() {} };
  const model = new Model(
    (signal, name) => connectBackend(withModel(backend, name), installer, log, signal),
    { ...DEFAULT_LIMITS, ...limits },
    log,
  );
  onTestFinished(() => model.close());
  return model;
}

/** An engine for the current test. The model is off unless `ollama` is a fake one or has a `url`. */
export function testEngine({ ollama, limits, ...options } = {}) {
  const { log, lines } = testLog();
  const model = ollama && testModel({ ollamaUrl: ollama.url }, limits, log);
  const output = [];
  const opened = [];
  const journal = [];
  const engine = new Engine({
    log,
    print: (text) => output.push(text),
    model: model && (async () => model),
    onOpen: (instance) => opened.push(instance),
    ...options,
  });
  engine.journal.listen((exchange) => journal.push(journalLine(exchange, log.secrets)));
  onTestFinished(() => engine.close());
  const apply = (...actions) => engine.apply(documentOf(actions));
  return {
    engine,
    model,
    log,
    lines,
    journal,
    apply,
    printed: () => output.join(''),
    /** Opens a server on a free port. */
    async serve(fields) {
      await apply({ type: 'open_server', port: 0, ...fields });
      const server = opened.at(-1);
      return { server, id: server.id, port: server.address.port, url: `http://127.0.0.1:${server.address.port}` };
    },
    /** Opens a client, and resolves once its steps are done. */
    async connect(fields) {
      await apply({ type: 'open_client', ...fields });
      const client = opened.at(-1);
      await client.idle();
      return client;
    },
  };
}

/** One server on an engine of its own. */
export async function serve(fields, options) {
  const rig = testEngine(options);
  return { ...rig, ...(await rig.serve(fields)) };
}
