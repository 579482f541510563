// A parsed command line.

export type Part = { isQuoted: boolean } & (
  | { kind: 'text'; text: string }
  | { kind: 'variable'; name: string; operator?: string; operand?: Word }
  | { kind: 'output'; script: Script }
  | { kind: 'sum'; word: Word }
);
export type Word = Part[];

export interface Redirect {
  descriptor: number;
  operator: string;
  /** For a here-document, its text. */
  target: Word;
}

export type Body =
  | { kind: 'simple'; words: Word[] }
  | { kind: 'group'; body: Script; isSubshell: boolean }
  | { kind: 'if'; test: Script; body: Script; otherwise: Script }
  | { kind: 'for'; name: string; words: Word[]; body: Script }
  | { kind: 'while'; test: Script; body: Script; isUntil: boolean }
  | { kind: 'case'; word: Word; arms: { patterns: Word[]; body: Script }[] };
export type Command = Body & { redirects: Redirect[] };

export interface Pipeline {
  /** What joins it to the one before. */
  after: ';' | '&&' | '||';
  isNegated: boolean;
  commands: Command[];
}
export type Script = Pipeline[];

export class BadSyntax extends Error {}

/** Another line could complete it. */
export class Unfinished extends BadSyntax {
  constructor() {
    super('syntax error: unexpected end of file');
  }
}
