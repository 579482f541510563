import type { MaybeAsync } from '../../base/maybe-async.ts';
import type { Dialogue, Link } from '../client.ts';
import { every } from '../station.ts';
import type { Notice } from './news.ts';
import { Router, type Speaker } from './router.ts';
import { neighborLine, routeLine } from './routes.ts';

const LOOK_MS = 20;

function linesOf(...[event, fields]: Notice): string[] {
  if (event === 'neighbor_up') return [neighborLine(fields, 'up')];
  if (event === 'neighbor_down') return [neighborLine({ neighbor: fields.neighbor }, `down: ${fields.reason}`)];
  return (
    fields.routes?.map((route) => `Learned ${routeLine(route)}`) ??
    fields.prefixes.map((prefix) => `Withdrawn ${prefix} from ${fields.neighbor}`)
  );
}

/** A client's router, which prints what it hears and performs the steps. */
export class RoutingClient {
  readonly router: Router;
  /** The type of the step that is under way. */
  step: string | undefined;
  #link: Link;

  constructor(link: Link, mostAnnounced: number) {
    this.#link = link;
    this.router = new Router(
      link,
      { announced: mostAnnounced, learned: Number(link.params.max_routes) },
      (...notice) => {
        const isShownNext = this.step === 'show_routes' && notice[0].startsWith('routes');
        return link.report(notice[0], notice[1], isShownNext ? undefined : `${linesOf(...notice).join('\n')}\n`);
      },
    );
  }

  dialogue(speaker: Speaker, close: () => MaybeAsync<void>): Dialogue {
    return {
      perform: async (action) => {
        this.step = action.type;
        this.router.announced.perform([action]);
        await this.#until(() => speaker.hasTold(), 'no neighbour came up');
        if (action.type === 'show_routes') await this.#show(speaker);
        else await this.router.news.flush();
        this.step = undefined;
      },
      close() {
        speaker.stop();
        return close();
      },
    };
  }

  async #show(speaker: Speaker): Promise<void> {
    speaker.request?.();
    await this.#until(() => speaker.hasHeard(), 'the routes did not come');
    await this.router.news.flush();
    const routes = this.router.learned.all;
    const printed = `${routes.map(routeLine).join('\n') || 'No routes'}\n`;
    this.step = undefined;
    await this.#link.report('routes_shown', { count: routes.length, routes }, printed);
  }

  async #until(holds: () => boolean, failure: string): Promise<void> {
    const { signal, params } = this.#link;
    const deadline = performance.now() + params.reply_timeout_secs * 1000;
    signal.throwIfAborted();
    if (holds()) return;
    const isInTime = await new Promise<boolean>((resolve) => {
      const finish = (): void => {
        looking.stop();
        signal.removeEventListener('abort', finish);
        resolve(holds());
      };
      const looking = every(this.#link, LOOK_MS, () => (holds() || performance.now() > deadline) && finish());
      signal.addEventListener('abort', finish);
    });
    const why = this.router.obstacle ? ` (${this.router.obstacle})` : '';
    if (!isInTime) throw new Error(`${failure} in ${params.reply_timeout_secs} s, which is reply_timeout_secs${why}`);
  }
}
