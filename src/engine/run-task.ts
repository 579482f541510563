import { Question } from '../answer/question.ts';
import type { Fields } from '../base/json.ts';
import type { Action } from '../kit/vocabulary.ts';
import { formatAddress } from '../transport/address.ts';
import { Client } from './client.ts';
import { ConnectionState } from './connection-state.ts';
import type { Roster } from './roster.ts';
import type { TaskScope } from './scheduler.ts';
import { GlobalScope } from './scope.ts';
import type { Server } from './server.ts';
import type { Task } from './task.ts';
import { TASK_EVENT } from './task-vocabulary.ts';
import type { World } from './world.ts';

const MAX_LISTED_PEERS = 100;

/** Each global task has memory of its own, so that no script can put a peer's text before a global task's model. */
const globalScopes = new WeakMap<Task, GlobalScope>();

function surroundingsOf(instance: Server | Client | undefined, roster: Roster): Fields {
  if (!instance) return { instances: roster.all.map(({ id, role, protocol }) => ({ id, role, protocol })) };
  if (instance instanceof Client) return {};
  const peers = [...instance.peers.values()].slice(0, MAX_LISTED_PEERS);
  return {
    connections: peers.map((peer) => ({
      id: peer.id,
      remote_addr: formatAddress(peer.remote),
      idle_secs: Math.floor(peer.idleSecs),
    })),
  };
}

function performOnServer(server: Server, step: Action): void {
  const peer = server.peers.get(Number(step.connection_id));
  if (step.type === 'close_idle_connections') server.closeIdle(Number(step.idle_secs));
  // A peer may leave while the task is being answered, and that is no fault.
  else if (step.type === 'close_connection_by_id') peer?.disconnect();
  else if (step.type === 'send_to_peer') peer && server.push(peer, step.action);
  else server.broadcast(step.type === 'broadcast' ? step.action : step);
}

/** One run of a task: it is answered and journalled like an event, and its scope performs the answer. */
export async function runTask(
  run: { task: Task; scope: TaskScope; execution: number; signal: AbortSignal },
  roster: Roster,
  world: World,
): Promise<void> {
  const { task, scope, execution, signal } = run;
  const instance = scope.instance === undefined ? undefined : roster.instance(scope.instance);
  const peer = scope.connection === undefined ? undefined : roster.peer(scope.connection);
  const owner = instance ?? globalScopes.get(task) ?? new GlobalScope(world);
  if (owner instanceof GlobalScope) globalScopes.set(task, owner);
  const conversation =
    peer ?? (instance instanceof Client ? instance.connection : new ConnectionState(0, owner.address));
  const { task_id, context = null, actions: fixed = [] } = task.fields;
  const fields = {
    task_id,
    execution,
    time: new Date().toISOString(),
    context,
    ...(!peer && surroundingsOf(instance, roster)),
  };
  const question = new Question({ event: TASK_EVENT, spec: task.spec, owner, conversation }, fields, { signal });
  const outcome = task.chain
    ? await owner.answer(question, task.chain)
    : owner.conclude(
        question,
        { ok: true, decision: 'answered', by: 'rule', actions: fixed as Action[], effects: [] },
        0,
      );
  if (!outcome.ok || signal.aborted) return;
  if (!instance) return world.apply(outcome.actions);
  for (const step of outcome.actions) {
    if (instance instanceof Client) await instance.send(step);
    else if (peer) instance.push(peer, step);
    else performOnServer(instance, step);
  }
}
