import { z } from 'zod';
import type { Offer } from '../answer/offer.ts';
import { FieldError } from '../base/errors.ts';
import { own } from '../base/json.ts';
import { type ActionSpec, type Actions, action, type EventSpec, Invalid, notice } from '../kit/vocabulary.ts';
import { OPERATOR_ACTIONS } from './operator-actions.ts';

export const TASK_EVENT = 'scheduled_task';

export function taskEvent(answers: Actions): EventSpec {
  return notice({
    about: 'A task is due.',
    fields: {
      task_id: z.string(),
      execution: z.int().describe('1 for the first run.'),
      time: z.string().describe('In ISO 8601.'),
      context: z.unknown(),
      connections: z
        .unknown()
        .optional()
        .describe("A server's first 100 peers, each with id, remote_addr and idle_secs."),
      instances: z.unknown().optional().describe('For a global task: each with id, role and protocol.'),
    },
    example: { task_id: 'name', execution: 1, time: '2000-01-01T00:00:00.000Z', context: null },
    answers,
  });
}

/** What a server's task may do. One of its protocol's own actions goes to every peer. */
export function serverTaskActions(pushes: Offer): Actions {
  // A task cannot reach another server, so the id is only tolerated.
  const server_id = z.unknown().optional().meta({ model: 'hidden' });
  const connection_id = z.int();
  const sent = z.looseObject({ type: z.string() });
  const check = (step: { action: unknown }): void => {
    try {
      const { type } = pushes.read(step.action);
      if (!own(pushes.actions, type)) throw new FieldError(['type'], `${type} is not something that a server sends`);
    } catch (error) {
      throw error instanceof FieldError ? new Invalid(['action', ...error.path], error.problem) : error;
    }
  };
  const toAll = ([type, spec]: [string, ActionSpec]): [string, ActionSpec] => [
    type,
    { ...spec, about: `For every peer: ${spec.about}` },
  ];
  return {
    ...Object.fromEntries(Object.entries(pushes.actions).map(toAll)),
    close_idle_connections: action({
      about: 'Disconnect the peers that have been silent for this long.',
      fields: { idle_secs: z.number().min(0), server_id },
    }),
    broadcast: action({ about: 'Send to every peer.', fields: { action: sent, server_id }, check, hidden: true }),
    send_to_peer: action({
      about: 'Send to one peer.',
      fields: { connection_id, action: sent, server_id },
      check,
      hidden: true,
    }),
    close_connection_by_id: action({ about: 'Disconnect one peer.', fields: { connection_id }, hidden: true }),
  };
}

/** What a global task's script or model may do. Nothing here can bring in code, a file or an address. */
export function globalTaskActions(): Actions {
  const { close_server, close_client, close_all_servers, close_all_clients, close_idle_connections, cancel_task } =
    OPERATOR_ACTIONS;
  const { send_to_client, send_to_peer, broadcast, close_connection_by_id, reconnect_client } = OPERATOR_ACTIONS;
  const unoffered = Object.entries({ send_to_client, send_to_peer, broadcast, close_connection_by_id });
  return {
    ...{
      close_server,
      close_client,
      close_all_servers,
      close_all_clients,
      close_idle_connections,
      cancel_task,
      reconnect_client,
    },
    ...Object.fromEntries(unoffered.map(([type, spec]) => [type, { ...spec, hidden: true }])),
  };
}
