import { hostname } from "node:os";

/** How often a running process reports in, and how long a silence means that it is gone. */
export const HEARTBEAT_MS = 1000;
const SILENCE_MS = 20_000;

export function thisProcess(): string {
  return JSON.stringify({ host: hostname(), pid: process.pid });
}

/** On this machine the process table knows at once. On another, only silence tells. */
export function isAlive(owner: string | null, seenAt: string): boolean {
  if (owner === null || Date.now() - Date.parse(seenAt) > SILENCE_MS) return false;
  const { host, pid }: { host: string; pid: number } = JSON.parse(owner);
  try {
    return host !== hostname() || process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
