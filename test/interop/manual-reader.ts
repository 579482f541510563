// A reader who follows a page of the manual to the letter, on a host of its own. docs/architecture.md has the marks.
import { chmodSync, existsSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { parseFlags } from '../../src/cli/flags.ts';
import { ROOT } from '../manual/pages.ts';
import { NETGET } from '../support/programs.ts';
import { scratch } from '../support/scratch.ts';
import { until } from '../support/waiting.ts';
import { host } from './lab.ts';
import { output } from './peers.ts';

const QUOTED = /'[^']*'|"(?:\\.|[^"\\])*"/.source;
/** A command goes on past a line's end inside quotes, or after a backslash. */
const COMMAND = new RegExp(`^((?:${QUOTED}|\\\\\\n|(?<=\\S)#|[^\\n#])+)(#.*)?`, 'gm');
/** What follows the command's name, wherever a line runs it. */
const ARGUMENTS = new RegExp(`(?:^|&& |npx |docker run .* )(?:netget|npm start --)((?:${QUOTED}|\\\\\\n|[^&|;>\\n])*)`);
const IS_CLIENT = /\bclient\b|\bconnect to\b/i;
const ENDS_ITSELF = /--(?:exec|plan|check|list|docs|mcp)(?: |$)/;

export function commandsOf(code) {
  return [...code.matchAll(COMMAND)].map(([, line, comment = '']) => ({
    line: line.trim(),
    isExcused: /^# needs (?!no\b)/.test(comment),
  }));
}

async function parseItsFlags(line) {
  const written = ARGUMENTS.exec(line)?.[1];
  if (written === undefined) return;
  const words = await output('bash', ['-fc', `for word in ${written}; do printf '%s\\0' "$word"; done`]);
  expect(() => parseFlags(words.split('\0').slice(0, -1)), line).not.toThrow();
}

/** A whole document, whatever part of one the block shows. */
function documentOf({ code, marks }) {
  const value = parse(code);
  if (marks.server) return { actions: [{ type: 'open_server', protocol: marks.server, ...value }] };
  if (marks.data) return { actions: [{ type: 'open_server', protocol: marks.data, data: value }] };
  return Array.isArray(value) ? { actions: value } : value;
}

/** Matches a text that has these lines, whole and in order. */
export function patternOf(shown) {
  const literal = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&');
  const lines = shown.trimEnd().split('\n');
  return new RegExp(lines.map((line) => `^${line.split('…').map(literal).join('.*')}$`).join('[\\s\\S]*'), 'm');
}

export class Reader {
  #host;
  #folder;
  #own = scratch();
  #count = 0;
  /** The server that has the first terminal, and the other commands that run meanwhile. */
  #foreground;
  #jobs = [];
  /** What the last block's commands have printed. */
  #printed = [];

  /** The folder holds `files`, and has the package installed. */
  static async at(files) {
    return new Reader(await host('reader'), scratch(files));
  }

  constructor(machine, folder) {
    this.#host = machine;
    this.#folder = folder;
    mkdirSync(join(folder, 'node_modules'));
    symlinkSync(ROOT, join(folder, 'node_modules/netget-ts'));
    writeFileSync(join(this.#own, 'netget'), `#!/bin/sh\nexec '${process.execPath}' '${NETGET}' "$@"\n`);
    chmodSync(join(this.#own, 'netget'), 0o755);
  }

  async follow(block) {
    const { language, marks, code, place } = block;
    if (marks.output) {
      const printed = () => this.#printed.map((one) => one.stdout() + one.stderr()).join('\n');
      return expect.poll(printed, { message: place, timeout: 10_000 }).toMatch(patternOf(code));
    }
    this.#printed = [];
    if (marks.illustration) return expect(['text', 'json'], `${place} can be run`).toContain(language);
    if (marks.file) return this.#write(marks.file, code);
    if (marks.stopped) await this.#interrupt();
    if (language === 'sh') {
      for (const { line, isExcused } of commandsOf(code))
        await (isExcused || marks.needs ? parseItsFlags(line) : this.#type(line));
    } else if (language === 'yaml') {
      const document = documentOf(block);
      this.#write('example.json', JSON.stringify(document));
      await this.#type(`netget --no-model --load example.json${marks.needs ? ' --check' : ''}`, {
        isClient: document.actions.every(({ type }) => type === 'open_client'),
      });
    } else if (language === 'js' || language === 'ts') {
      this.#write(`example.m${language}`, code);
      await this.#type(`${language === 'js' ? 'node' : join(ROOT, 'node_modules/.bin/tsx')} example.m${language}`);
    } else throw new Error(`${place}: nothing runs this block. Mark it as docs/architecture.md says.`);
  }

  #write(name, content) {
    writeFileSync(join(this.#folder, name), content);
  }

  #start(line) {
    const PATH = [this.#own, dirname(process.execPath), process.env.PATH, '/usr/sbin'].join(delimiter);
    const env = { ...process.env, PATH, HOME: this.#own };
    const running = this.#host.start('bash', ['-o', 'pipefail', '-ec', `cd '${this.#folder}'\n${line}`], {
      env,
      input: '',
    });
    this.#printed.push(running);
    return running;
  }

  async #succeeds({ exited }, line) {
    const { status, stdout, stderr } = await exited;
    expect(status, `${line}\n${stdout}${stderr}`).toBe(0);
  }

  async #interrupt() {
    const server = this.#foreground;
    this.#foreground = undefined;
    server?.child.kill('SIGINT');
    if (server) await this.#succeeds(server, 'Ctrl+C');
  }

  async #type(written, { isClient = IS_CLIENT.test(written) } = {}) {
    const line = written.replace(/ &$/, '');
    const isJob = line !== written;
    if (/^wait\b/.test(line)) for (const job of this.#jobs.splice(0)) await this.#succeeds(job, 'a job');
    if (!line.startsWith('netget '))
      return isJob ? this.#jobs.push(this.#start(`exec ${line}`)) : this.#succeeds(this.#start(line), line);
    if (!isClient) await this.#interrupt();
    const ready = join(this.#own, `ready-${++this.#count}.json`);
    const running = this.#start(`exec ${line.replace('netget', `netget --ready-file ${ready}`)}`);
    if (ENDS_ITSELF.test(line) || isClient) return this.#succeeds(running, line);
    await until(() => existsSync(ready) || running.child.exitCode !== null, 60_000);
    if (!existsSync(ready)) await this.#succeeds(running, line);
    if (!isJob) this.#foreground = running;
  }
}
