import { mapStrings } from '../base/json.ts';
import { clip } from '../base/text.ts';
import { type Action, isHidden } from '../kit/vocabulary.ts';
import type { Question } from './question.ts';

const PAST_TEXT_LENGTH = 400;
const MAX_PAST_ACTIONS = 8;
/** A connection's history is cut to this many characters too, so that it leaves room in the model's context. */
const MAX_HISTORY_LENGTH = 8000;

/** An event as a model sees it: its name and its telling fields, with no text longer than `textLength`. */
export function showEvent({ event, spec, fields }: Question, textLength: number): string {
  const shown =
    spec.brief?.(fields) ??
    Object.fromEntries(
      Object.entries(fields).filter(([name]) => {
        const field = spec.fields[name];
        return !field || !isHidden(field);
      }),
    );
  return `${event} ${clip(JSON.stringify(mapStrings(shown, (text) => clip(text, textLength))), textLength * 2)}`;
}

/** Adds an exchange to its own connection's history, and keeps the last `most`. */
export function remember(question: Question, actions: readonly Action[], most: number): void {
  const { history } = question.conversation;
  history.push({
    event: question.event,
    shown: showEvent(question, PAST_TEXT_LENGTH),
    actions: mapStrings(actions.slice(0, MAX_PAST_ACTIONS), (text) => clip(text, PAST_TEXT_LENGTH)) as Action[],
  });
  while (history.length > most || JSON.stringify(history).length > MAX_HISTORY_LENGTH) history.shift();
}
