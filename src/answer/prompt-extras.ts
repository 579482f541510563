import type { Actions } from '../kit/vocabulary.ts';
import { EFFECTS } from './effects.ts';
import type { Question } from './question.ts';
import { TOOLS } from './tools/tools.ts';

// Each extra choice costs tokens and misleads small models, so one is offered only when there is a sign of its use.
// Those that are not offered are still accepted.

function chosen(actions: Actions, wanted: Record<string, unknown>): Actions {
  return Object.fromEntries(Object.entries(actions).filter(([type]) => wanted[type]));
}

export function toolsToOffer({ owner: { resources } }: Question, instruction: string): Actions {
  return chosen(TOOLS, {
    read_file: resources.files.length > 0,
    execute_sql: resources.databases().length > 0,
    web_search: resources.search,
    generate_random: /random|uuid|unique|\bdice\b|generate_/i.test(instruction),
    list_databases: /list_databases/.test(instruction),
    list_tasks: /\btasks\b|list_tasks/i.test(instruction),
    read_documentation: /documentation|\bdocs\b/i.test(instruction),
  });
}

/** The effects besides memory. */
export function effectsToOffer({ spec, owner }: Question, instruction: string): Actions {
  return chosen(EFFECTS, {
    // Small models take show_message for the reply, so it is offered only where no reply is due.
    show_message: spec.kind === 'notice',
    append_to_log:
      /\blog(s|ging|ged)?\b(?! ?(in|out)\b)|(?<!\b(?:an?|the|dns|\w+ble) )\brecord (?:every|each|all|any|what|the|it|them)\b|append_to_log/i.test(
        instruction,
      ),
    provide_feedback: owner.feedbackInstructions,
  });
}

/** What the tools can reach, and what feedback is wanted. */
export function contextLines({ owner }: Question): string[] {
  const { files } = owner.resources;
  const databases = owner.role === 'global' ? [] : owner.resources.databases().map(({ id, name }) => `${id} (${name})`);
  return [
    ...(files.length > 0 ? [`Files: ${files.join(', ')}`] : []),
    ...(databases.length > 0 ? [`SQLite databases: ${databases.join(', ')}`] : []),
    ...(owner.feedbackInstructions ? [`When to give feedback: ${owner.feedbackInstructions}`] : []),
  ];
}
