// Tools for the process as a whole.
import { z } from 'zod';
import { FieldError, under } from '../base/errors.ts';
import { isFields } from '../base/json.ts';
import { canSaveTo } from '../desk/export.ts';
import { Lessons } from '../desk/freeze.ts';
import { Client } from '../engine/client.ts';
import { DOCUMENT_VERSION, documentOf, saveDocument } from '../engine/document.ts';
import { OPERATOR_ACTIONS } from '../engine/operator-actions.ts';
import { Server } from '../engine/server.ts';
import { confined } from './guard.ts';
import { CHANGES, id, SENDS, type Tool, tool } from './tool.ts';
import {
  clientFields,
  clientView,
  NOTICE,
  notice,
  SHORT,
  serverFields,
  serverView,
  shortened,
  withoutSecrets,
} from './views.ts';

const MAX_DOCUMENT_LENGTH = 32_000;

async function placeToSave(written: string, root: string): Promise<string> {
  const path = await confined(written, root);
  if (!/\.(?:json|ya?ml|netget)$/i.test(path)) throw new FieldError([], 'must end in .json, .yaml or .netget');
  if (await canSaveTo(path)) return path;
  throw new FieldError([], 'exists, and is not a netget document');
}

export const OPERATOR_TOOLS: Record<string, Tool> = {
  apply_action: tool({
    about:
      'Run any operator action, such as schedule_task, broadcast or execute_sql. get_protocol_docs for "operator" has their fields.',
    hints: SENDS,
    input: { action: z.looseObject({ type: z.enum(Object.keys(OPERATOR_ACTIONS)) }) },
    isAction: true,
    output: {
      server: z.object(serverFields).optional(),
      client: z.object(clientFields).optional(),
      untrusted: z.record(z.string(), z.unknown()).optional().describe('A database, or the rows of a query.'),
      warnings: z.array(z.string()),
      notice: notice.optional(),
    },
    async run({ action }, { apply, desk }) {
      if (!isFields(action)) throw new FieldError(['action'], 'must be an object with a "type"');
      const { made, warnings } = await under(['action'], () => apply(action));
      if (made instanceof Server) return { server: serverView(made), warnings };
      if (made instanceof Client) return { client: clientView(made), warnings };
      return isFields(made)
        ? { untrusted: shortened(desk.log.secrets.redactAll(made), 4 * SHORT), warnings, notice: NOTICE }
        : { warnings };
    },
  }),
  set_model: tool({
    about: OPERATOR_ACTIONS.change_model.about,
    hints: CHANGES,
    input: { model: z.string().min(1) },
    output: { model: z.string() },
    async run({ model }, { apply, desk }) {
      await apply({ type: 'change_model', model });
      return { model: desk.model?.status.label ?? model };
    },
  }),
  export_rules: tool({
    about:
      'Turn the answers that the model, an upstream or you gave into static rules, and give a document that needs none of the three.',
    hints: CHANGES,
    input: {
      server_id: id.optional(),
      client_id: id.optional(),
      apply: z.boolean().default(false).describe('Put the rules to use now.'),
      save_to: z.string().min(1).optional().describe('A file under the root, for netget --load.'),
    },
    output: {
      rules: z.int().describe('How many are new.'),
      saved_to: z.string().optional(),
      untrusted: z
        .object({ document: z.record(z.string(), z.unknown()) })
        .optional()
        .describe('With secrets hidden. A large one is left out: use save_to.'),
      notice,
    },
    async run({ server_id, client_id, apply, save_to }, { desk: { engine, root, log } }) {
      if (!server_id === !client_id) throw new FieldError(['server_id'], 'give this or client_id');
      const instance = engine.roster.named({ server_id, client_id });
      const path = save_to && (await under(['save_to'], () => placeToSave(save_to, root)));
      const lessons = new Lessons(log.secrets, engine.journal.exchanges);
      const learned = lessons.rulesOf(instance);
      const event_handlers = lessons.handlersOf(instance);
      const actions = [lessons.frozen(instance, engine)];
      const update = { type: `update_${instance.role}`, [`${instance.role}_id`]: instance.id, event_handlers };
      // The operator's own handlers are among these, so the guard has no say.
      const checked = await engine.check(documentOf([update]));
      await (apply ? checked.apply() : checked.discard());
      if (path) await saveDocument(path, actions);
      const document = { version: DOCUMENT_VERSION, actions: actions.map((one) => withoutSecrets(one, log.secrets)) };
      const fits = JSON.stringify(document).length <= MAX_DOCUMENT_LENGTH;
      return { rules: learned.length, saved_to: path, untrusted: fits ? { document } : undefined, notice: NOTICE };
    },
  }),
};
