import { messageOf } from '../base/errors.ts';
import { version } from '../base/version.ts';
import type { Desk } from '../desk/desk.ts';

const WITH_NO_MODEL = '  With no model: "Redis on port 6379", "MySQL, read schema.json", or /load FILE.';
const WAYS_ON = [
  'No model is set up yet. To go on:',
  '  Type a sentence, and agree to download a local model, once.',
  '  Or start Ollama, or name a server with /backend openai URL.',
  WITH_NO_MODEL,
];

/** Greets the operator, and looks for a model. The caller refuses any download meanwhile. */
export async function welcome({ model }: Desk, say: (line: string) => void): Promise<void> {
  say(`NetGet ${version()}. Say what to run, or type /help.`);
  if (!model) return say(WITH_NO_MODEL.trim());
  try {
    await (await model.load()).ready();
    say('Try: HTTP on port 8080: /hello says "Hi there"');
  } catch (error) {
    const { apiKey: _key, ...named } = model.options;
    // A backend that the operator named has a fault of its own to tell.
    if (Object.values(named).some(Boolean)) say(messageOf(error));
    for (const line of WAYS_ON) say(line);
  }
}
