import { EFFECTS } from '../answer/effects.ts';
import { HANDLERS, handlerSchema } from '../answer/handler-schema.ts';
import { OPERATOR_ACTIONS } from '../engine/operator-actions.ts';
import { actionSections, fieldTable } from './tables.ts';

/** The reference of operator actions and handlers in Markdown, made from their declarations. */
export function actionsPage(): string {
  const paragraphs = [
    '# Actions and handlers',
    'This page is generated. [Documents](documents.md) and [Handlers](handlers.md) explain how its parts fit together.',
    '## Operator actions',
    ...actionSections(OPERATOR_ACTIONS, ''),
    '## Handlers',
    'An entry of `event_handlers` has these fields. Its `handler` has a `type`, which is one of those below.',
    ...fieldTable(handlerSchema),
    ...actionSections(HANDLERS, ''),
    '## Actions that any answer may hold',
    ...actionSections(EFFECTS, ''),
  ];
  return `${paragraphs.join('\n\n')}\n`;
}
