import { shellWord } from "../report/terminal.ts";

const write = process.stdout.write.bind(process.stdout);

/** Flags that every command on the history has. */
export interface HistoryFlags {
  readonly db?: string;
  readonly json?: boolean;
}

/** A module target runs in this process. What it logs must not land in our report, least of all in JSON. */
export function reserveStdout(): void {
  process.stdout.write = process.stderr.write.bind(process.stderr);
}

/** Resolves once the text has left this process. A reader that has gone away is no failure of the run. */
export function print(text: string): Promise<void> {
  return new Promise((resolve) => write(`${text}\n`, () => resolve()));
}

export function printJson(value: unknown): Promise<void> {
  return print(JSON.stringify(value, null, process.stdout.isTTY ? 2 : undefined));
}

/** Builds commands to suggest, on the same history. A database URL may hold a password, so it is not repeated. */
export function commandOn({ db }: HistoryFlags): (words: string) => string {
  const history = db === undefined ? "" : ` --db ${db.includes("://") ? "<url>" : shellWord(db)}`;
  return (words) => `fairtrial ${words}${history}`;
}
