import { type About, rule } from '../../../kit/about.ts';

const REQUEST = 'gopher_request';
const fetch = (selector: string) => ({
  sentence: `fetch ${selector}`,
  steps: [{ type: 'send_gopher_request', selector }],
});

export default {
  summary: 'Gopher (RFC 1436): menus and text files',
  keywords: ['gopher hole', 'gopher site', 'gopherspace', 'rfc 1436'],
  everyday: true,
  onlyByName: true,
  oneRequest: true,
  addressHasPath: true,
  supports: ['menus, with info lines', 'text and binary files', 'searches', 'gopher:// addresses in the client'],
  lacks: ['Gopher+', 'TLS', 'serving a folder'],
  notes: [
    'Where no handler answers, `/` lists the selectors that rules name, and any other selector is not found. Text for `/` is sent as info lines. A tab or a line break in an item is escaped.',
    'A client with no steps fetches what its address names. It reads up to 16 MiB, and follows no link by itself.',
  ],
  peers: { server: ['lynx', 'curl'], client: ['gophernicus'] },
  examples: [
    {
      server: {
        sentence: 'Gopher server: /alpha says "first text", and the first menu links to it as "second text"',
        event_handlers: [
          rule(REQUEST, { selector: '/alpha' }, { type: 'send_gopher_text', text: 'first text' }),
          rule(
            REQUEST,
            { selector: '/' },
            { type: 'send_gopher_menu', items: [{ kind: 'text', label: 'second text', selector: '/alpha' }] },
          ),
        ],
      },
      client: fetch('/alpha'),
      prints: 'first text',
    },
    { server: { sentence: 'Gopher server that makes up menus and files about wizards' }, client: fetch('/beta') },
  ],
} satisfies About;
