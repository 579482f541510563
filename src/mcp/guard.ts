// An MCP caller is the operator, except that it stays under the root and runs no native script unasked.
import { lstat, readdir, realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from 'node:path';
import { isSandboxed, type Language, parseHandler } from '../answer/handler-schema.ts';
import { FieldError, under } from '../base/errors.ts';
import { type Fields, isFields } from '../base/json.ts';
import type { Desk } from '../desk/desk.ts';
import { parseOperatorAction } from '../engine/operator-actions.ts';
import { renameFields } from '../engine/spellings.ts';
import { taskSchema } from '../engine/task-fields.ts';
import { isFileName } from '../kit/given-source.ts';
import { parse } from '../kit/parse.ts';
import { CATALOGUE } from '../model/embedded/catalogue.ts';
import { findProtocol } from '../protocols/registry.ts';
import { isSerialLine } from '../transport/hci-name.ts';

function isWithin(root: string, path: string): boolean {
  const rest = relative(root, path);
  return rest.split(sep)[0] !== '..' && !isAbsolute(rest);
}

/** Where a path leads, though its end may not exist yet. Undefined for a link that leads nowhere. */
async function destination(path: string): Promise<string | undefined> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || (await lstat(path).catch(() => undefined))) return real;
  const folder = await destination(dirname(path));
  return folder && join(folder, basename(path));
}

/** The absolute form of a path that stays under the root, links resolved. */
export async function confined(written: string, root: string): Promise<string> {
  const path = resolve(root, written);
  const real = written.length < 4096 && (await destination(path));
  if (real && isWithin(await realpath(root), real)) return path;
  throw new FieldError([], `must be under ${root}. Start netget with --root to choose another folder`);
}

/** A spec or a schema may be given as its text, or as the name of its file. */
function namesFile(parameter: string, value: unknown): boolean {
  if (parameter === 'hci') return typeof value === 'string' && isSerialLine(value);
  return /_(?:path|file)$/.test(parameter)
    ? value !== null
    : /(?:^|_)(?:spec|schema|metadata|kubeconfig)$/.test(parameter) && isFileName(value);
}

async function each(list: unknown, field: string, check: (item: unknown) => unknown): Promise<void> {
  for (const [index, item] of [list ?? []].flat().entries()) {
    await under(Array.isArray(list) ? [field, index] : [field], async () => check(item));
  }
}

export class Guard {
  #desk: Desk;

  constructor(desk: Desk) {
    this.#desk = desk;
  }

  /** The action in our own spelling, which is what must be run. It throws a FieldError for what is not allowed. */
  async check(written: unknown): Promise<Fields> {
    const { root } = this.#desk;
    const action: Fields = { ...parseOperatorAction(written) };
    await each(action.event_handlers, 'event_handlers', (one) => {
      const { handler } = parseHandler(one);
      if (handler.type === 'script') under(['handler', 'language'], () => this.#checkLanguage(handler.language));
    });
    await each(action.scheduled_tasks, 'scheduled_tasks', (task) =>
      this.#checkTask(parse(taskSchema, isFields(task) ? renameFields(task) : task)),
    );
    await each(action.files, 'files', (path) => confined(String(path), root));
    await each(action.data, 'data', (entry) => typeof entry === 'string' && this.#checkData(entry));
    if (action.type === 'schedule_task') await this.#checkSchedule(action);
    if (action.type === 'change_model' && (await this.#isModelFile(String(action.model)))) {
      action.model = await under(['model'], () => confined(String(action.model), root));
    }
    // A protocol takes these from the working folder, which need not be the root.
    const place = async (path: string): Promise<string> => {
      const whole = await confined(path, root);
      return root === process.cwd() ? relative(root, whole) || '.' : whole;
    };
    const params = isFields(action.startup_params) ? { ...action.startup_params } : undefined;
    for (const [name, value] of Object.entries(params ?? {})) {
      if (params && namesFile(name, value)) {
        params[name] = await under(['startup_params', name], () => place(String(value)));
        action.startup_params = params;
      }
    }
    if (typeof action.remote_addr === 'string' && this.#isLocal(action)) {
      action.remote_addr = await under(['remote_addr'], () => place(String(action.remote_addr)));
    }
    return action;
  }

  /** The embedded backend takes any name outside its catalogue as a path. */
  async #isModelFile(name: string): Promise<boolean> {
    const { withModel } = await import('../model/connect.ts');
    const { embeddedModel } = withModel(this.#desk.model?.options ?? {}, name);
    return embeddedModel !== undefined && !CATALOGUE.some((known) => known.name === name.toLowerCase());
  }

  /** A client that the caller names must exist already, so that its protocol is known now. */
  #isLocal({ protocol, client_id, remote_addr }: Fields): boolean {
    const { roster } = this.#desk.engine;
    const name = protocol ?? (roster.departed.get(Number(client_id)) ?? roster.client(Number(client_id))).protocol;
    const { local, needsController } = under(['protocol'], () => findProtocol(String(name))).entry;
    return needsController ? isSerialLine(String(remote_addr)) : Boolean(local);
  }

  #checkLanguage(language: Language): void {
    const { planner, allows } = this.#desk;
    if (planner.env === 'off') throw new FieldError([], 'scripts are off. Start netget without --no-scripts');
    if (isSandboxed(language) || allows.nativeScripts || planner.env === language) return;
    throw new FieldError(
      [],
      `a ${language} script runs outside the sandbox. Use javascript, or start netget with --env ${language} or --allow-native-scripts`,
    );
  }

  async #checkTask({ script_inline, script_path, script_runtime }: Fields): Promise<void> {
    if (script_inline === undefined && script_path === undefined) return;
    under(['script_runtime'], () => this.#checkLanguage(script_runtime as Language));
    if (script_path !== undefined) await under(['script_path'], () => confined(String(script_path), this.#desk.root));
  }

  /** A global task's fixed actions are operator actions too. */
  async #checkSchedule(task: Fields): Promise<void> {
    await this.#checkTask(task);
    if (task.server_id || task.client_id || task.connection_id || !task.actions) return;
    const actions: Fields[] = [];
    await each(task.actions, 'actions', async (inner) => actions.push(await this.check(inner)));
    task.actions = actions;
  }

  async #checkData(entry: string): Promise<void> {
    const { root } = this.#desk;
    const path = await confined(entry, root);
    for (const file of await readdir(path, { withFileTypes: true }).catch(() => [])) {
      if (file.isSymbolicLink()) await confined(join(path, file.name), root);
    }
  }
}
