import type { Recording } from '../answer/recording.ts';
import { withoutEmpty } from '../base/json.ts';
import type { PlannerOptions } from './drafting.ts';
import { readHints, splitInstances } from './hints.ts';
import { plan } from './planner.ts';

/** A recording keeps what a server's sentence came to, so that a replay needs no model. Its address may differ then. */
export async function planRecorded(
  sentence: string,
  options: PlannerOptions,
  recording: Recording | undefined,
): Promise<unknown[]> {
  if (!recording) return plan(sentence, options);
  const actions: unknown[] = [];
  for (const part of splitInstances(sentence)) {
    const { role, rest, host, port, path, interface: name } = readHints(part);
    const known = await recording.planned(role === 'server' && !path && !name ? rest : part, () => plan(part, options));
    actions.push(
      ...known.map((action) => (role === 'server' ? withoutEmpty({ ...(action as object), host, port }) : action)),
    );
  }
  return actions;
}
