import type { Backend } from './backend.ts';
import { type Binding, query, SqlError } from './frames.ts';
import { quoteName, quoteText, type Statement } from './statements.ts';

const MAX_CUSTOM_SETTINGS = 256;
const MAX_CHANNELS = 1024;
const MAX_NAME_BYTES = 63;
const HIDDEN = 'parked_by_server_';
const CUSTOM_NAME = /\b[a-z_]\w{0,62}(?:\.[a-z_]\w{0,62}){1,3}/gi;
const CLEAN_SLATE = ['RESET ROLE', 'RESET ALL', 'CLOSE ALL', 'DEALLOCATE ALL', 'DISCARD SEQUENCES'].join('; ');
const DROPS: Record<string, string> = { r: 'TABLE', p: 'TABLE', v: 'VIEW', S: 'SEQUENCE' };

type Part = 'setting' | 'prepared' | 'temporary' | 'cursor';

/** What shows that a statement may have changed each part. Code in a DO block or a procedure may change any. */
const SIGNS: Record<Part, RegExp> = {
  setting: /^(?:set|reset|discard)\b|set_config|pg_settings/i,
  prepared: /^(?:prepare|deallocate)\b/i,
  temporary: /\b(?:pg_)?temp(?:orary)?\b/i,
  cursor: /^(?:declare|close)\b/i,
};

/** What PostgreSQL keeps for a connection. It is read when a turn ends, and put back when the session next has one. */
export class SessionState {
  readonly channels = new Set<string>();
  readonly notify: (notification: Buffer) => void;
  settings: Map<string, string>;
  /** It has a cursor WITH HOLD, which cannot be put aside. */
  holdsCursor = false;
  #backend: Backend;
  #initial: ReadonlyMap<string, string>;
  /** Settings such as app.user, which no catalog lists. */
  #customNames = new Set<string>();
  #prepared: string[] = [];
  #temporary: { oid: string; name: string; kind: string }[] = [];
  #temporarySince = 0;
  #touched = new Set<Part>();
  #stale = false;

  constructor(backend: Backend, initial: ReadonlyMap<string, string>, notify: (notification: Buffer) => void) {
    this.#backend = backend;
    this.#initial = initial;
    this.settings = new Map(initial);
    this.notify = notify;
  }

  /** Notes what `statement` may change. Gives whether it may change anything. */
  watch({ text, verb }: Statement, { values }: Binding): boolean {
    const parts = (Object.keys(SIGNS) as Part[]).filter(
      (part) => verb === 'do' || verb === 'call' || SIGNS[part].test(text),
    );
    for (const part of parts) this.#touched.add(part);
    if (this.#temporary.length > 0 && /^(?:create|alter|drop)$/.test(verb)) this.#touched.add('temporary');
    if (parts.includes('setting')) {
      const words = [text.replaceAll('"', ''), ...values.map((value) => value?.toString('utf8', 0, 256))].join(' ');
      for (const [name] of words.matchAll(CUSTOM_NAME))
        if (this.#customNames.size < MAX_CUSTOM_SETTINGS) this.#customNames.add(name.toLowerCase());
    }
    return parts.length > 0;
  }

  /** What a LISTEN or UNLISTEN does once it commits. */
  listeningChange({ outline, verb, head }: Statement): (() => void) | undefined {
    if (!/^(?:un)?listen [^' ]+$/.test(outline)) return undefined;
    const channel = Buffer.from(String(head[1]?.value)).toString('utf8', 0, MAX_NAME_BYTES);
    if (outline === 'unlisten *') return () => this.channels.clear();
    if (verb === 'unlisten') return () => this.channels.delete(channel);
    if (this.channels.size >= MAX_CHANNELS)
      throw new SqlError('54000', `a connection can listen on ${MAX_CHANNELS} channels at most`);
    return () => {
      this.channels.add(channel);
      this.#backend.listeners.add(this);
    };
  }

  /** Makes the connection this session's, outside any transaction. A statement that no longer works is passed over. */
  async moveIn(): Promise<void> {
    const backend = this.#backend;
    if (backend.occupant === this && (!this.#stale || this.holdsCursor)) return;
    const others = [...backend.listeners].flatMap(({ channels }) => [...channels]);
    const statements = [
      CLEAN_SLATE,
      ...(backend.occupant ? backend.occupant.#renames(true) : []),
      ...backend.leftovers.splice(0),
      ...this.#renames(false),
      ['UNLISTEN *', ...[...new Set(others)].map((channel) => `LISTEN ${quoteName(channel)}`)].join('; '),
      ...[...this.settings].map((pair) => `SELECT pg_catalog.set_config(${pair.map(quoteText).join(', ')}, false)`),
      ...this.#prepared,
    ];
    backend.occupant = this;
    this.#stale = false;
    await backend.send(statements.map(query));
  }

  /** Reads what has changed, outside any transaction. */
  async save(): Promise<void> {
    const touched = this.#touched;
    if (touched.size === 0) return;
    this.#touched = new Set();
    const backend = this.#backend;
    if (touched.has('setting')) await this.#saveSettings();
    if (touched.has('prepared'))
      this.#prepared = (await backend.select('SELECT statement FROM pg_catalog.pg_prepared_statements')).flat();
    if (touched.has('cursor'))
      this.holdsCursor = (await backend.select('SELECT 1 FROM pg_catalog.pg_cursors WHERE is_holdable')).length > 0;
    if (touched.has('temporary')) {
      const rows = await backend.select(
        `SELECT oid, relname, relkind FROM pg_catalog.pg_class
         WHERE relnamespace = pg_catalog.pg_my_temp_schema() AND relname <> '${HIDDEN}' || oid`,
      );
      this.#temporary = rows.map(([oid = '', name = '', kind = '']) => ({ oid, name, kind }));
      this.#temporarySince = backend.starts;
    }
  }

  dropTemporary(): void {
    const backend = this.#backend;
    if (backend.occupant === this) backend.leftovers.push(...this.#renames(true));
    for (const { oid, kind } of this.#liveTemporary())
      if (DROPS[kind]) backend.leftovers.push(`DROP ${DROPS[kind]} IF EXISTS pg_temp.${HIDDEN}${oid} CASCADE`);
    this.#temporary = [];
    this.#stale = true;
  }

  forgetPrepared(): void {
    this.#prepared = [];
    this.#stale = true;
  }

  /** Back to how the session began. */
  reset(): void {
    this.dropTemporary();
    this.forgetPrepared();
    this.settings = new Map(this.#initial);
    this.holdsCursor = false;
    this.channels.clear();
    this.#backend.listeners.delete(this);
  }

  async #saveSettings(): Promise<void> {
    const names = [...this.#customNames, 'role'].map(quoteText).join(', ');
    const rows = await this.#backend.select(
      `SELECT name, setting FROM pg_catalog.pg_settings WHERE source = 'session' AND name !~ '^transaction_(?!timeout)';
       SELECT name, setting FROM unnest(ARRAY[${names}]) name, pg_catalog.current_setting(name, true) setting
       WHERE setting <> ''`,
    );
    const found = new Map(rows.map(([name = '', value = '']) => [name.toLowerCase(), value]));
    // Text is always UTF-8, whatever set_config has been told.
    if (found.delete('client_encoding')) this.#stale = true;
    // RESET goes back to what the peer gave at login, which PGlite does not know.
    if ([...this.#initial.keys()].some((name) => !found.has(name))) this.#stale = true;
    this.settings = new Map([...this.#initial, ...found]);
    this.#customNames = new Set([...this.settings.keys()].filter((name) => name.includes('.')));
  }

  #liveTemporary(): { oid: string; name: string; kind: string }[] {
    return this.#temporarySince === this.#backend.starts ? this.#temporary : [];
  }

  /** There is one temporary schema, so a session's tables go by other names while it is away. */
  #renames(hiding: boolean): string[] {
    return this.#liveTemporary().map(({ oid, name }) => {
      const [from, to] = hiding ? [quoteName(name), HIDDEN + oid] : [HIDDEN + oid, quoteName(name)];
      return `ALTER TABLE pg_temp.${from} RENAME TO ${to}`;
    });
  }
}
