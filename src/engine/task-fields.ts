import { z } from 'zod';
import { LANGUAGES } from '../answer/handler-schema.ts';
import { checked, Invalid } from '../kit/vocabulary.ts';

/** Node's timers take no more than 2^31 milliseconds. */
const MAX_SECONDS = 2_000_000;

export const taskFields = {
  task_id: z.string().min(1).max(128),
  recurring: z.boolean().optional().describe('Without it, true when there is an interval.'),
  delay_secs: z.number().min(0).max(MAX_SECONDS).optional().describe('Until the first run. Without it, one interval.'),
  interval_secs: z.number().min(0.01).max(MAX_SECONDS).optional(),
  max_executions: z.int().min(1).optional(),
  actions: z.array(z.unknown()).optional().describe('Fixed actions to run.'),
  script_inline: z.string().optional().describe('Or a script, which is given the event scheduled_task.'),
  script_path: z.string().optional().describe('Or the file that holds it.'),
  script_runtime: z.enum(LANGUAGES).default('python'),
  script_resident: z
    .boolean()
    .default(false)
    .describe('The script defines `handle`, and keeps its variables between runs.'),
  script_handles: z.unknown().optional().describe('Accepted, and not needed.'),
  instruction: z.string().max(32_000).optional().describe('Or else what the model is told to do.'),
  context: z.unknown().optional().describe('Any JSON, which each run is given.'),
};

export type TaskFields = z.output<z.ZodObject<typeof taskFields>>;

export function checkTask(task: TaskFields): void {
  const bodies = (['actions', 'script_inline', 'script_path'] as const).filter((name) => task[name] !== undefined);
  if (bodies[1]) throw new Invalid([bodies[1]], `cannot go with ${bodies[0]}`);
  if (bodies.length === 0 && !task.instruction)
    throw new Invalid([], 'a task needs actions, a script or an instruction');
  if (task.recurring && !task.interval_secs) throw new Invalid(['interval_secs'], 'is required for a recurring task');
}

export const taskSchema = checked(taskFields, checkTask);
