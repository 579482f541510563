import type { Action } from '../../../kit/vocabulary.ts';

/** Telnet sends text. Any other encoding is left in the action, to be refused there. */
export function sendDataAs(type: string, field: string): (action: Action) => Action {
  return ({ data, encoding }) => ({ type, [field]: data, ...(encoding && encoding !== 'utf8' ? { encoding } : {}) });
}
