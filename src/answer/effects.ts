import { z } from 'zod';
import { type ActionOf, action } from '../kit/vocabulary.ts';
import { OUTPUT_NAME } from '../stores/output-logs.ts';
import { MAX_MEMORY_LENGTH } from './memory.ts';

const memory = { value: z.string().max(MAX_MEMORY_LENGTH) };

/** What any answer may do besides answering. All of it stays within the instance. */
export const EFFECTS = {
  set_memory: action({ about: "Replace the instance's memory, which all connections share.", fields: memory }),
  append_memory: action({ about: "Add a line to the instance's memory.", fields: memory }),
  set_connection_memory: action({ about: "Replace this connection's memory.", fields: memory }),
  append_connection_memory: action({ about: "Add a line to this connection's memory.", fields: memory }),
  show_message: action({
    about: 'Tell the operator something. The peer does not see it.',
    fields: { message: z.string() },
  }),
  append_to_log: action({
    about: 'Add a line to a log file.',
    fields: {
      output_name: z.string().regex(OUTPUT_NAME, 'must be 1 to 64 letters, digits, _ or -'),
      content: z.string().max(MAX_MEMORY_LENGTH),
    },
  }),
  provide_feedback: action({
    about: 'Say what should change in how this instance answers.',
    fields: { feedback: z.unknown().describe('Any JSON. It needs feedback_instructions.') },
  }),
};

export type Effect = ActionOf<typeof EFFECTS>;
