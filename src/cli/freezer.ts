import { UsageError } from '../base/errors.ts';
import { plural } from '../base/text.ts';
import type { Desk } from '../desk/desk.ts';
import { canSaveTo } from '../desk/export.ts';
import { Lessons } from '../desk/freeze.ts';
import { saveDocument } from '../engine/document.ts';
import type { Server } from '../engine/server.ts';

/** --freeze: learns for as long as the run lasts. It gives the function that writes the file. */
export async function freezer(path: string, { engine, log }: Desk): Promise<() => Promise<void>> {
  if (!(await canSaveTo(path))) throw new UsageError(`--freeze: ${path} exists, and is not a netget document.`);
  const lessons = new Lessons(log.secrets);
  /** A server that has been stopped is frozen too. */
  const servers = new Map<number, Server>();
  engine.journal.listen((exchange) => {
    const instance = engine.roster.get(exchange.question.owner.id);
    if (instance?.role !== 'server') return;
    servers.set(instance.id, instance);
    lessons.add(exchange);
  });
  return async () => {
    for (const server of engine.servers) servers.set(server.id, server);
    const all = [...servers.values()].sort((a, b) => a.id - b.id);
    if (all.length === 0) return;
    await saveDocument(
      path,
      all.map((server) => lessons.frozen(server, engine)),
    );
    log.info(`Froze ${plural(all.flatMap((server) => lessons.rulesOf(server)).length, 'new rule')} into ${path}.`);
    if (lessons.dropped > 0)
      log.warn(`It lacks the last ${plural(lessons.dropped, 'answer')}, for which there was no room.`);
    if (all.some(({ params }) => params.users)) log.warn('Its users take any password, since none is written.');
  };
}
