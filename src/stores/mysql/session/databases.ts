import { MAIN_DATABASE } from '../messages.ts';
import { sameName } from '../translate/context.ts';

const MAX_ALIASES = 100;
const MAX_NAME = 64;

interface Choice {
  database: string | undefined;
  alias?: string;
}

/** The databases' names, known here so that a login needs no process. */
export class Databases {
  names: string[] = [MAIN_DATABASE];
  #firstOfData: string | undefined;
  /** Names that logins have given the main database. They keep working once a statement makes another. */
  #aliases: string[] = [];

  get main(): string {
    return this.find(this.#firstOfData ?? MAIN_DATABASE) ?? MAIN_DATABASE;
  }

  find(name: string): string | undefined {
    return [...this.names, 'information_schema'].find((known) => sameName(known, name));
  }

  namedByData(name: string): void {
    this.#firstOfData ??= name;
    this.#aliases = [];
  }

  isAlias(name: string): boolean {
    return (
      !this.find(name) && this.names.includes(MAIN_DATABASE) && this.#aliases.some((alias) => sameName(alias, name))
    );
  }

  /** Undefined for an unknown database. */
  choose(name: string, isLogin: boolean): Choice | undefined {
    const database = this.find(name);
    if (database) return { database };
    if (this.isAlias(name)) return { database: name, alias: name };
    if (!isLogin || name.length > MAX_NAME || this.#firstOfData || this.names.join() !== MAIN_DATABASE)
      return undefined;
    this.#aliases = [name, ...this.#aliases].slice(0, MAX_ALIASES);
    return { database: name, alias: name };
  }
}
