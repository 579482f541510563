// Accounts as `data`: a map from names to their claims, a list of objects, or a table.
import { RunError } from '../../base/errors.ts';
import { type Fields, isFields, nestsDeeperThan, withoutEmpty } from '../../base/json.ts';
import { sourceFault } from '../../base/source.ts';
import { unknownScheme } from '../../base/stored-password.ts';
import { clip } from '../../base/text.ts';
import type { Note } from '../data/seed.ts';
import type { TextTable } from '../files/delimited.ts';
import type { RecordFormat } from '../store.ts';

export const MAX_CLAIMS_BYTES = 16 * 1024;
const MAX_CLAIMS_DEPTH = 8;
const NAME = /^(?:user[ _]?name|user|login)$/i;
/** Whatever its spelling, a password must not be taken for a claim, which every client is shown. */
const PASSWORD = /^(?:user[ _]?)?(?:password|passwd|pass|pwd)(?:[ _]?hash)?$/i;

/** A table's heading stands for one of these claims in any case, and with spaces. */
const STANDARD =
  /^(?:sub|(?:given_|family_|nick)?name|preferred_username|(?:email|phone_number)(?:_verified)?|picture|locale)$/;

export interface Account {
  username: string;
  password: string | undefined;
  claims: Fields;
}

type Refuse = (problem: string) => RunError;

export function areClaimsTooLarge(claims: Fields): boolean {
  return nestsDeeperThan(claims, MAX_CLAIMS_DEPTH) || Buffer.byteLength(JSON.stringify(claims)) > MAX_CLAIMS_BYTES;
}

function accountOf(given: unknown, refuse: Refuse, note: Note): Account {
  if (!isFields(given))
    throw refuse('an account must be an object, such as {username: name, email: name@example.test}');
  const fields = Object.entries(withoutEmpty(given));
  const [username, password] = [NAME, PASSWORD].map((pattern) => fields.find(([name]) => pattern.test(name))?.[1]);
  if (typeof username !== 'string' || !username) throw refuse('an account needs a "username", as text');
  const name = clip(username, 64);
  if (password !== undefined && typeof password !== 'string') throw refuse(`the password of ${name} must be in quotes`);
  if (password && unknownScheme(password)) note(`${name} cannot log in with a {${unknownScheme(password)}} password.`);
  const claims = Object.fromEntries(fields.filter(([field]) => !NAME.test(field) && !PASSWORD.test(field)));
  if (areClaimsTooLarge(claims))
    throw refuse(`the claims of ${name} are over ${MAX_CLAIMS_BYTES} bytes or ${MAX_CLAIMS_DEPTH} levels`);
  return { username, password, claims };
}

function accountsOf(given: [account: unknown, refuse: Refuse][], note: Note): Account[] {
  const names = new Set<string>();
  return given.map(([one, refuse]) => {
    const account = accountOf(one, refuse, note);
    if (names.has(account.username)) throw refuse(`${clip(account.username, 64)} is there twice`);
    names.add(account.username);
    return account;
  });
}

function ofValue(value: unknown, source: string, note: Note): Account[] {
  const inner = isFields(value) && Object.keys(value).join() === 'users' ? value.users : value;
  const isMap = isFields(inner) && !Object.entries(inner).some(([name, one]) => NAME.test(name) && !isFields(one));
  const list = isMap
    ? Object.entries(inner).map(([username, one]) => (isFields(one) ? { username, ...one } : one))
    : [inner].flat();
  return accountsOf(
    list.map((one, at) => [one, (problem) => new RunError(`${source}: account ${at + 1}: ${problem}.`)]),
    note,
  );
}

/** Cells are text, apart from those that say true or false. An empty one is no claim. */
function ofTable({ columns, rows, lines }: TextTable, name: string, note: Note): Account[] {
  const fieldOf = (cell: string, at: number): [string, unknown] => {
    const written = String(columns[at]);
    const usual = written.toLowerCase().replace(/[ -]/g, '_');
    const column = STANDARD.test(usual) ? usual : written;
    const isFlag = /^(?:true|false)$/i.test(cell) && !NAME.test(column) && !PASSWORD.test(column);
    return [column, isFlag ? cell.toLowerCase() === 'true' : cell || undefined];
  };
  return accountsOf(
    rows.map((row, at) => [
      Object.fromEntries(row.map(fieldOf)),
      (problem) => sourceFault({ name }, lines?.[at] ?? at + 2, problem),
    ]),
    note,
  );
}

export const accountsFormat: RecordFormat = {
  noun: 'account',
  endings: ['.json', '.yaml', '.yml', '.csv', '.tsv'],
  async ofText({ name, text }, note) {
    const file = await (await import('../data/data-file.ts')).dataInText(text, name, false);
    if ('script' in file) throw new RunError(`${name} is SQL. Write the accounts as JSON, YAML or CSV.`);
    const accounts = 'table' in file ? ofTable(file.table, name, note) : ofValue(file.value, name, note);
    if (accounts.length === 0) throw new RunError(`${name} holds no account.`);
    return accounts;
  },
  ofValue: (value, note) => ofValue(value, 'data', note),
};
