// The instructions, and how real clients check each.
import { readFileSync } from 'node:fs';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';

export const KINDS = [
  'fixed',
  'computed',
  'condition',
  'login',
  'data',
  'follow-up',
  'task',
  'fault',
  'client',
  'role-play',
] as const;
export const SETS = ['tuning', 'set-aside'] as const;
/** `bare` is the control: the protocol with no instruction, which should fail. `solution` proves that a case can be passed. */
export const PATHS = ['planned', 'server', 'bare', 'solution'] as const;
export type Path = (typeof PATHS)[number];

/** The kinds that `--server PROTOCOL WORDS` can be asked for. The others need the planner. */
const PER_EVENT: readonly string[] = ['fixed', 'computed', 'condition', 'login', 'role-play'];

const patterns = z.union([z.string().transform((one) => [one]), z.array(z.string())]).default([]);
const caseSchema = z.strictObject({
  id: z.string().regex(/^[a-z\d-]+$/),
  protocol: z.string(),
  kind: z.enum(KINDS),
  /** `{port}` stands for the case's port. */
  say: z.string(),
  follow_ups: z.array(z.string()).default([]),
  /** Put in the working folder. */
  files: z.record(z.string(), z.string()).default({}),
  /** A shell command that runs the real server of a client's case, on $PORT, and one that fills it. */
  peer: z.string().optional(),
  setup: z.string().optional(),
  /** Shell commands, with $PORT and $URL. A client's results are in the file $OUTPUT. Patterns meet stdout and stderr. */
  checks: z.array(z.strictObject({ run: z.string(), has: patterns, lacks: patterns })).min(1),
  /** Fields of an open_server or open_client that passes. */
  solution: z.record(z.string(), z.unknown()).optional(),
});

export type Case = z.output<typeof caseSchema> & { set: (typeof SETS)[number] };

export function loadCases(set: Case['set']): Case[] {
  const written = parseYaml(readFileSync(new URL(`cases/${set}.yaml`, import.meta.url), 'utf8'));
  return z
    .array(caseSchema)
    .parse(written)
    .map((one) => ({ ...one, set }));
}

export function takesPath({ kind, files, solution }: Case, path: Path): boolean {
  if (path === 'server') return PER_EVENT.includes(kind) && Object.keys(files).length === 0;
  return path !== 'solution' || solution !== undefined;
}
