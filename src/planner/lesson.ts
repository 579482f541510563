import type { Message } from '../model/backend.ts';
import { type ReplyForm, toModelForm } from '../model/shape.ts';

/** A prompt that teaches by example. All but the last message is the same for every sentence, so backends reuse it. */
export interface Lesson {
  system: string[];
  shape: ReplyForm;
  examples: { sentence: string; plan: unknown }[];
}

export function messagesFor({ system, shape, examples }: Lesson, sentence: string): Message[] {
  return [
    { role: 'system', content: system.join('\n') },
    ...examples.flatMap((example): Message[] => [
      { role: 'user', content: example.sentence },
      {
        role: 'assistant',
        content:
          shape === 'code'
            ? `\`\`\`javascript\n${example.plan}\n\`\`\``
            : JSON.stringify(toModelForm(example.plan, shape)),
      },
    ]),
    { role: 'user', content: sentence },
  ];
}
