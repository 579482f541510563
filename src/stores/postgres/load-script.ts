import { RunError } from '../../base/errors.ts';
import type { SeedScript } from '../data/seed.ts';
import { SqlError } from './frames.ts';
import type { Run } from './load-table.ts';
import { nextStatement, quoteName, type Statement, tokensOf } from './statements.ts';

const MYSQL_SIGNS = /^-- (?:MySQL|MariaDB) dump|^\/\*M?!\d{5}|^\s*CREATE TABLE (?:IF NOT EXISTS )?`|^\) ENGINE=/im;
const IDLE_PSQL_LINES = /^\\(?:restrict|unrestrict|c|connect|encoding|echo|set ON_ERROR_STOP|timing|pset)\b/;
const END_OF_DATA = /^\\\.\r?$/gm;
/** There is one database and one role, and the text is UTF-8 by now. */
const BESIDE_THE_POINT = new RegExp(
  [
    '^(?:grant|revoke|alter default privileges|(?:create|drop|alter|comment on) database|comment on extension) ',
    '^alter .* owner to \\S+$',
    '^(?:set|reset) (?:session authorization|client_encoding|default_with_oids|default_tablespace|\\w+_timeout)\\b',
  ].join('|'),
);

function lineEnd(text: string, from: number): number {
  const at = text.indexOf('\n', from);
  return at < 0 ? text.length : at + 1;
}

function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at >= 0 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** Where in the script PostgreSQL places an error: at a character of the statement, or at a line of COPY's data. */
function lineOf(error: SqlError, text: string, { start, end, stdinAt }: Statement): number {
  const dataLine = stdinAt !== undefined && /, line (\d+)/.exec(error.fields.W ?? '')?.[1];
  return dataLine ? lineAt(text, end) + Number(dataLine) : lineAt(text, start + Number(error.fields.P ?? 1) - 1);
}

/** A policy may name a role that only the dump's own server has. */
async function runWithRoles(run: Run, sql: string, data: Buffer | undefined): Promise<void> {
  try {
    await run(sql, data);
  } catch (error) {
    const role = error instanceof SqlError && /^role "(.+)" does not exist$/.exec(error.message)?.[1];
    if (!role || !/^create\s+policy/i.test(sql)) throw error;
    await run(`CREATE ROLE ${quoteName(role)}`).catch(() => Promise.reject(error));
    await runWithRoles(run, sql, data);
  }
}

/** Runs a script as psql would, and stops at its first error. */
export async function loadScript({ text, source }: SeedScript, run: Run): Promise<void> {
  if (MYSQL_SIGNS.test(text.slice(0, 8192)))
    throw new RunError(`${source} is a MySQL dump, which PostgreSQL cannot read. Serve it with mysql, or use pg_dump.`);
  for (let at = 0; ; ) {
    const [first] = tokensOf(text, at);
    if (first?.kind === 'symbol' && first.value === '\\') {
      at = lineEnd(text, first.start);
      const command = text.slice(first.start, at);
      if (IDLE_PSQL_LINES.test(command)) continue;
      const place = `${source}, line ${lineAt(text, first.start)}`;
      throw new RunError(`${place}: ${command.split(/\s/, 1)} is a psql command, which a data file cannot use`);
    }
    const statement = nextStatement(text, at);
    if (!statement) return;
    at = statement.end;
    let data: Buffer | undefined;
    if (statement.stdinAt !== undefined) {
      const start = lineEnd(text, at);
      END_OF_DATA.lastIndex = start;
      const end = END_OF_DATA.exec(text)?.index;
      if (end === undefined)
        throw new RunError(
          `${source}, line ${lineAt(text, at)}: COPY's data has no closing \\. line. Is the file cut short?`,
        );
      data = Buffer.from(text.slice(start, end));
      at = lineEnd(text, end);
    }
    if (BESIDE_THE_POINT.test(statement.outline)) continue;
    await runWithRoles(run, statement.text, data).catch((error: unknown) => {
      if (!(error instanceof SqlError)) throw error;
      throw new RunError(`${source}, line ${lineOf(error, text, statement)}: ${error.message}`);
    });
  }
}
