import { MAX_TEXT_LENGTH, Stopped } from './limits.ts';

const MAX_VARIABLES = 1000;

/** Who and where a session is. None of it comes from the host. */
export interface Identity {
  username: string;
  hostname: string;
  home: string;
}

/** What a shell keeps from one command to the next. Every variable is exported. */
export class ShellState {
  readonly identity: Identity;
  folder: string;
  status = 0;
  /** $0, $1 and so on. */
  parameters = ['sh'];
  /** `set -e`. */
  exitsOnError = false;
  history: string[] = [];
  #variables: Map<string, string>;
  #length = 0;

  constructor(identity: Identity) {
    const { username, hostname, home } = identity;
    this.identity = identity;
    this.folder = home;
    const PATH = '/usr/local/bin:/usr/bin:/bin';
    const given = {
      HOME: home,
      HOSTNAME: hostname,
      LOGNAME: username,
      PATH,
      PWD: home,
      SHELL: '/bin/sh',
      USER: username,
    };
    this.#variables = new Map(Object.entries(given));
  }

  get variables(): ReadonlyMap<string, string> {
    return this.#variables;
  }

  get(name: string): string | undefined {
    if (name === '?') return String(this.status);
    if (name === '$') return '1';
    if (name === '#') return String(this.parameters.length - 1);
    if (name === '@' || name === '*') return this.parameters.slice(1).join(' ');
    return /^\d/.test(name) ? this.parameters[Number(name)] : this.#variables.get(name);
  }

  /** Undefined unsets it. */
  set(name: string, value: string | undefined): void {
    const lengthOf = (text?: string): number => (text === undefined ? 0 : name.length + text.length);
    const length = this.#length + lengthOf(value) - lengthOf(this.#variables.get(name));
    const isOneTooMany = value !== undefined && !this.#variables.has(name) && this.#variables.size >= MAX_VARIABLES;
    if (length > MAX_TEXT_LENGTH || isOneTooMany) throw new Stopped('no room for more variables');
    this.#length = length;
    if (value === undefined) this.#variables.delete(name);
    else this.#variables.set(name, value);
  }

  enter(folder: string): void {
    this.set('OLDPWD', this.folder);
    this.set('PWD', folder);
    this.folder = folder;
  }

  /** For a subshell. */
  copy(): ShellState {
    const copy = Object.assign(new ShellState(this.identity), this);
    copy.#variables = new Map(this.#variables);
    copy.#length = this.#length;
    return copy;
  }
}
