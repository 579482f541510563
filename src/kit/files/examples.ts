import { type Example, rule } from '../about.ts';

/** The examples that every file protocol has. `folder` is where its files are, such as a bucket. */
export function fileExamples(name: string, folder = ''): Example[] {
  const read = (path: string): NonNullable<Example['client']> => ({
    sentence: `read ${path}`,
    steps: [{ type: 'read_file', path }],
  });
  return [
    {
      server: {
        sentence: `${name} server where ${folder}/alpha.txt holds "first text". Refuse every upload`,
        event_handlers: [
          rule('file_read', { path: `${folder}/alpha.txt` }, { type: 'send_file', content: 'first text' }),
          rule('file_write', undefined, { type: 'file_error', error: 'denied' }),
        ],
      },
      client: read(`${folder}/alpha.txt`),
      prints: 'first text\n',
    },
    {
      server: { sentence: `${name} server of a lighthouse keeper, invent the files` },
      client: read(`${folder}/log.txt`),
    },
  ];
}
