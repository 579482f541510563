import { UsageError } from '../base/errors.ts';
import { withoutEmpty } from '../base/json.ts';
import type { OpenClient, OpenServer } from '../engine/operator-actions.ts';
import type { Model } from '../model/model.ts';
import { findProtocol, loadClient, loadServer, unknownProtocol } from '../protocols/registry.ts';
import { CONTROLLER_FORMS, CONTROLLER_PHRASE } from '../transport/hci-name.ts';
import { spelledSteps, takeLogin } from './client-hints.ts';
import { takeDescribed } from './described-settings.ts';
import type { PlannerOptions } from './drafting.ts';
import { type Hints, readHints, splitInstances } from './hints.ts';
import { protocolOfFiles, takeAddressFile, takeSource } from './named-files.ts';
import { speaksOfLogins } from './read-logins.ts';
import { withoutRemarks } from './remarks.ts';
import { takeSettings } from './said-settings.ts';
import { spelledRequest } from './spelled-request.ts';
import { destinationsIn, hostsIn, takeTargets } from './target-hints.ts';

const MAX_SENTENCE_LENGTH = 8000;

/** Turns a sentence into operator actions. It starts nothing. */
export async function plan(sentence: string, options: PlannerOptions): Promise<(OpenServer | OpenClient)[]> {
  if (sentence.length > MAX_SENTENCE_LENGTH) {
    throw new UsageError(`The sentence is over ${MAX_SENTENCE_LENGTH} characters. Shorten it, or write a document.`);
  }
  const actions = [];
  for (const part of splitInstances(sentence)) actions.push(await planInstance(part, options));
  return actions;
}

export async function readyModel({ model, log }: PlannerOptions): Promise<Model> {
  if (!model)
    throw new UsageError('This sentence needs a model to read it. Drop --no-model, or use --load or --server.');
  const loaded = await model();
  await loaded.ready();
  log.info('Reading the sentence…');
  return loaded;
}

/** A client's login is taken out first, since a URL that holds one is no plain address. */
async function readSentence(sentence: string, root: string): Promise<Hints> {
  const hints = readHints(sentence);
  const entry = hints.protocol?.entry;
  if (hints.role !== 'client' || !entry?.client || !hints.protocol) return hints;
  const file = entry.addressFile ? takeAddressFile(sentence, entry.addressFile, root) : undefined;
  const { params, rest } = file ?? takeLogin(sentence, await loadClient(entry));
  if (Object.keys(params).length === 0) return hints;
  const protocol = { ...hints.protocol, params: { ...hints.protocol.params, ...params } };
  return { ...readHints(rest), role: 'client', protocol, ...(file && { remote: entry.addressFile }) };
}

async function planInstance(sentence: string, options: PlannerOptions): Promise<OpenServer | OpenClient> {
  const root = options.root ?? process.cwd();
  const hints = await readSentence(sentence, root);
  const { role, host, port, path, remote } = hints;
  const protocol =
    hints.complete || role === 'client' ? hints.protocol : protocolOfFiles(hints.rest, hints.protocol, root);
  options.log.secrets.addFrom(protocol?.params);
  if (protocol && !protocol.entry) throw new UsageError(`Cannot do that: ${unknownProtocol(protocol.text)}.`);
  if (port !== undefined && port > 65_535) throw new UsageError(`There is no port ${port}. Choose one up to 65535.`);
  if (protocol?.entry?.onInterface === 'only' && !hints.interface)
    throw new UsageError(`Name the interface, as in "${protocol.entry.name} on eth0". netget never picks one itself.`);
  if (protocol?.entry?.needsController && !new RegExp(CONTROLLER_PHRASE, 'i').test(sentence))
    throw new UsageError(
      `Name the Bluetooth controller, as in "on hci0": ${CONTROLLER_FORMS}. netget never picks one.`,
    );
  if (role === 'client' && !remote) throw new UsageError('Say where to connect, as in "connect to 127.0.0.1:8080".');
  // The model's code loads only now, so that a sentence that the hints account for costs nothing.
  let model: Promise<Model> | undefined;
  const useModel = (): Promise<Model> => (model ??= readyModel(options));
  let entry = protocol?.entry;
  if (!entry) {
    const { chooseProtocol, noProtocol } = await import('./choose-protocol.ts');
    if (hints.complete || !options.model) throw noProtocol();
    entry = await chooseProtocol(await useModel(), hints.rest, options);
  }
  findProtocol(entry.name, role);
  const word = protocol?.text ?? '';
  // A client's "over UDP" is a setting, though it leaves nothing for a model.
  let settings = { params: {}, rest: hints.rest };
  if (!hints.complete || role === 'client') {
    const { params: schema } = await (role === 'server' ? loadServer : loadClient)(entry);
    settings = await takeDescribed(takeSettings(hints.rest, schema, word), schema, useModel, options);
  }
  const source = takeSource(entry, settings.rest, word, root, role === 'server' && !hints.complete);
  const { targets, rest } = !entry.reachesTargets
    ? { targets: entry.forwardsByRule && !remote ? destinationsIn(source.rest) : [], rest: source.rest }
    : remote
      ? { targets: hostsIn(source.rest), rest: source.rest }
      : takeTargets(source.rest, word);
  const complete = hints.complete || !rest;
  const place = !remote && path && typeof entry.local === 'string' && { [entry.local]: path };
  const params = { ...protocol?.params, ...place, ...settings.params, ...source.params };
  const common = {
    protocol: entry.name,
    interface: hints.interface,
    mac_address: hints.mac,
    startup_params: Object.keys(params).length > 0 ? params : undefined,
    allow_targets: targets.length > 0 ? targets : undefined,
  };
  const requestIn = (text: string, hasData = false): string => {
    const { request, remarks } = withoutRemarks(text, { protocol, hasData, isClient: role === 'client' });
    if (remarks.length > 0) options.log.info(`Read as asking nothing: ${remarks.map((one) => `"${one}"`).join(', ')}.`);
    return request;
  };
  if (remote) {
    const base = withoutEmpty({ type: 'open_client' as const, ...common, remote_addr: remote });
    const errand = complete ? '' : requestIn(rest);
    if (!errand) return base;
    const definition = await loadClient(entry);
    const request = 'send_http_request' in definition.actions && !entry.reachesTargets && spelledRequest(errand, word);
    const steps = request ? [request] : spelledSteps(errand, definition, word);
    if (steps) return { ...base, steps };
    return (await import('./plan-client.ts')).planClient(await useModel(), entry, base, errand, options);
  }
  const bare = withoutEmpty({ type: 'open_server' as const, ...common, host, port });
  if (complete) return bare;
  // What looks like a remark may hold a name for a password, so logins are read from the whole sentence.
  const said = speaksOfLogins(rest) ? rest : requestIn(rest);
  const stored = await (await import('./plan-store.ts')).planStore(useModel, entry, said, options);
  const base = {
    ...bare,
    ...stored.fields,
    ...(Object.keys(stored.logins).length > 0 && { startup_params: { ...params, ...stored.logins } }),
  };
  const hasFiles =
    [stored.fields.data].flat().some((one) => typeof one === 'string') || Object.keys(source.params).length > 0;
  const request = requestIn(stored.rest, hasFiles);
  if (!request) return base;
  return (await import('./plan-server.ts')).planServer(await useModel(), entry, base, request, options);
}
