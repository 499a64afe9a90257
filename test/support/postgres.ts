// A throwaway Postgres server on a free loopback port, made with the programs that this machine has installed.
import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";

const DEBIAN = "/usr/lib/postgresql";
const folders = [
  ...(process.env.PATH ?? "").split(delimiter),
  ...(existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")) : []),
];
const programs = folders.find((folder) => ["initdb", "pg_ctl"].every((name) => existsSync(join(folder, name))));

/** Why tests that need Postgres are skipped, if they are. */
export const NO_POSTGRES = programs ? undefined : "Postgres is not installed (no initdb on the PATH)";
export const PASSWORD = "canary-db-password";

export interface Postgres {
  /** The URL of a new, empty database. */
  database(): Promise<string>;
  /** `immediate` is a crash: the next start recovers from the log. */
  stop(mode: "fast" | "immediate"): Promise<void>;
  start(): Promise<void>;
  remove(): Promise<void>;
}

export async function query(url: string, text: string): Promise<pg.QueryResultRow[]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** Postgres refuses to run as root. */
function ownerOf(folder: string): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const [uid = 0, gid = 0] = ["-u", "-g"].map((flag) => Number(execFileSync("id", [flag, "nobody"])));
  chownSync(folder, uid, gid);
  return { uid, gid };
}

/** `durable` keeps the flushes to disk that a real server makes, for timing. */
export async function startPostgres({ durable = false } = {}): Promise<Postgres> {
  const folder = mkdtempSync(join(tmpdir(), "fairtrial-postgres-"));
  const options = { cwd: folder, ...ownerOf(folder) };
  async function run(program: string, ...args: string[]): Promise<void> {
    await promisify(execFile)(join(programs ?? "", program), ["-D", "data", ...args], options);
  }
  const port = await freePort();
  const settings = `-p ${port} -c listen_addresses=127.0.0.1 -c unix_socket_directories= -c fsync=${durable}`;
  const urlOf = (database: string): string => `postgres://tester:${PASSWORD}@127.0.0.1:${port}/${database}`;
  let databases = 0;
  const postgres: Postgres = {
    async database() {
      const name = `history_${++databases}`;
      await query(urlOf("postgres"), `create database ${name}`);
      return urlOf(name);
    },
    start: () => run("pg_ctl", "start", "-l", "log", "-o", settings),
    stop: (mode) => run("pg_ctl", "stop", "-m", mode),
    remove: () => postgres.stop("immediate").finally(() => rmSync(folder, { recursive: true })),
  };
  writeFileSync(join(folder, "password"), PASSWORD, { mode: 0o644 });
  await run(
    "initdb",
    "--no-sync",
    "--no-locale",
    "-E",
    "UTF8",
    "-U",
    "tester",
    "-A",
    "password",
    "--pwfile",
    "password",
  );
  await postgres.start();
  return postgres;
}
