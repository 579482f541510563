// The panels over the input: servers, clients and status.
import { oneLine, plural } from '../base/text.ts';
import type { Desk } from '../desk/desk.ts';
import type { Server } from '../engine/server.ts';
import { type Address, formatAddress, isLoopback } from '../transport/address.ts';
import type { Traffic } from '../transport/listening.ts';
import { compact, fit, padded, paint, widthOf } from './cells.ts';

const THREE_COLUMNS_FROM = 72;
const MAX_PANEL_ROWS = 8;

/** Loopback goes without saying. */
export function shortAddress(address: Address): string {
  return address.local === undefined && isLoopback(address.host) ? `:${address.port}` : oneLine(formatAddress(address));
}

/** The traffic stays whole, at the right. */
function withTraffic(text: string, { bytesRead, bytesWritten }: Readonly<Traffic>, width: number): string {
  const traffic = ` ↓${compact(bytesRead)} ↑${compact(bytesWritten)}`;
  return padded(text, width - widthOf(traffic)) + traffic;
}

function capped(lines: string[], rows: number): string[] {
  return lines.length <= rows ? lines : [...lines.slice(0, rows - 1), `+${lines.length - rows + 1} more: /status`];
}

/** Peers take the rows that the servers leave. */
function serverLines(servers: readonly Server[], width: number, rows: number): string[] {
  let spare = rows - servers.length;
  const lines = servers.flatMap(({ id, protocol, address, peers, traffic }) => {
    const count = peers.size > 0 ? ` ${plural(peers.size, 'peer')}` : '';
    const own = [withTraffic(`#${id} ${protocol} ${shortAddress(address)}${count}`, traffic, width)];
    for (const peer of peers.values()) {
      if (spare-- <= 0) break;
      own.push(withTraffic(`  #${peer.id} ${shortAddress(peer.remote)}`, peer.traffic, width));
    }
    return own;
  });
  return capped(lines, rows);
}

export function modelName({ model }: Desk): string {
  return model ? oneLine(model.status.label ?? 'none yet') : 'off';
}

function statusLines(desk: Desk, separator: string): string[] {
  const { running = 0, queued = 0, tokens = { prompt: 0, output: 0 } } = desk.model?.status ?? {};
  return [
    `model ${modelName(desk)}`,
    `queue ${running + queued}${separator}tokens ${compact(tokens.prompt + tokens.output)}`,
    `log ${desk.log.level}${separator}web ${desk.engine.search ? 'on' : 'off'}`,
  ];
}

/** At most `maxRows` lines, each of at most `width` cells. */
export function panels(desk: Desk, width: number, maxRows: number): string[] {
  const rows = Math.min(maxRows - 1, MAX_PANEL_ROWS);
  const { servers } = desk.engine;
  const clients = desk.engine.clients.map(({ id, protocol, address }) => `#${id} ${protocol} ${shortAddress(address)}`);
  if (width < THREE_COLUMNS_FROM) {
    const [model, queue, log] = statusLines(desk, ' ');
    const room = Math.max(rows - 2, 0);
    const clientRows = Math.min(clients.length, Math.max(room - servers.length, Math.floor(room / 2)));
    const instances = [
      ...(room > clientRows ? serverLines(servers, width, room - clientRows) : []),
      ...(clientRows > 0
        ? capped(
            clients.map((line) => line.replace(/ (?=\S+$)/, ' → ')),
            clientRows,
          )
        : []),
    ];
    const title = paint(
      'dim',
      padded(`─ ${plural(servers.length, 'server')}, ${plural(clients.length, 'client')} `, width, '─'),
    );
    return [title, ...[...instances, `${model}`, `${queue} ${log}`].map((line) => fit(line, width))].slice(0, maxRows);
  }
  const status = Math.min(Math.floor(width * 0.31), 44);
  const client = Math.min(Math.floor(width * 0.24), 40);
  const widths = [width - status - client - 6, client, status];
  const columns = [
    serverLines(servers, Math.min(Number(widths[0]), 56), rows),
    capped(clients, rows),
    statusLines(desk, '  '),
  ];
  const titles = ['Servers', 'Clients', 'Status'].map((title, at) => padded(`${title} `, Number(widths[at]), '─'));
  const body = Array.from({ length: Math.min(rows, Math.max(...columns.map(({ length }) => length))) }, (_, row) =>
    columns
      .map((lines, at) => padded(lines[row] ?? '', Number(widths[at])))
      .join(paint('dim', ' │ '))
      .trimEnd(),
  );
  return [paint('dim', titles.join('─┬ ')), ...body].slice(0, maxRows);
}
