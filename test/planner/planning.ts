import { plan } from '../../src/planner/planner.ts';
import { testEngine } from '../support/engine.ts';
import { fakeOllama } from '../support/fake-ollama.ts';

export const says = (body, status = 200) => [{ type: 'send_http_response', status, body }];
export const code = (body) => [{ type: 'script', code: `function handle(type, event) { ${body} }` }];

/** Plans `sentence` in the folder `root`, with a model that gives `replies` in turn. */
export async function plannedIn(root, sentence, ...replies) {
  const ollama = await fakeOllama(replies.length > 0 ? replies : [{}]);
  const rig = testEngine({ ollama });
  const actions = await plan(sentence, {
    log: rig.log,
    root,
    model: async () => rig.model,
    signal: new AbortController().signal,
  });
  return { ...rig, ollama, actions, action: actions[0] };
}

export const planned = (sentence, ...replies) => plannedIn(undefined, sentence, ...replies);
