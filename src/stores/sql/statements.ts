export interface Statement {
  /** Every parameter is written as `?`. */
  text: string;
  /** The first word, in upper case. */
  verb: string;
  /** The parameters as their author wrote them, in order. */
  parameters: string[];
}

const TOKEN =
  /(?<space>[ \t\n\f\r\ufeff]+|--[^\n]*|\/\*[\s\S]*?(?:\*\/|$))|(?<parameter>\?\d*|[:@$][\w\u0080-\uffff]+)|'[^']*'?|"[^"]*"?|`[^`]*`?|\[[^\]]*\]?|[\w$\u0080-\uffff]+|[\s\S]/g;
const TRIGGER = /^(EXPLAIN (QUERY PLAN )?)?CREATE (TEMP |TEMPORARY )?TRIGGER /;

/** The binding runs the first statement of a text and ignores the rest, so the text is split here. */
export function splitStatements(sql: string): Statement[] {
  const statements: Statement[] = [];
  let text = '';
  let words: string[] = [];
  let parameters: string[] = [];
  const finish = (): void => {
    if (words[0]) statements.push({ text: text.trim(), verb: words[0], parameters });
    [text, words, parameters] = ['', [], []];
  };
  // A trigger's body holds semicolons, and ends at "; END".
  const isInTrigger = (): boolean => TRIGGER.test(words.slice(0, 7).join(' ')) && words.slice(-2).join('') !== ';END';
  for (const { 0: token, groups } of sql.matchAll(TOKEN)) {
    if (groups?.space) {
      if (words.length > 0) text += token;
    } else if (token === ';' && !isInTrigger()) {
      finish();
    } else {
      if (groups?.parameter) parameters.push(token);
      text += groups?.parameter ? '?' : token;
      words.push(token.toUpperCase());
    }
  }
  finish();
  return statements;
}
