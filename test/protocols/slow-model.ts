import { fakeOllama } from '../support/fake-ollama.ts';
import { until } from '../support/waiting.ts';

/** A model that gives `actions` only once the test calls `release`. */
export async function slowModel(...actions) {
  let release = () => {};
  const released = new Promise((resolve) => {
    release = () => resolve({ actions });
  });
  const ollama = await fakeOllama(() => released);
  return { ollama, release, asked: () => until(() => ollama.requests.length > 0) };
}
