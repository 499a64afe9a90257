import { execFileSync } from "node:child_process";
import { mkdirSync } from "node:fs";
import { onTestFinished } from "vitest";
import { project } from "./cli.ts";
import { type MockReply, type MockRequest, startMockModel } from "./mock-model.ts";

const PRICE = "price: { input: 1000, output: 0 }";

/** A project with a repository at `host/acme/shop`, and a judge that takes $0.01 to say yes to a note with "agreed". */
export async function withPulls(files: Record<string, string> = {}, answer?: (request: MockRequest) => MockReply) {
  const judge = await startMockModel(
    answer ?? (({ prompt }) => (prompt.includes("agreed") ? "Yes." : "No, not the same.")),
  );
  onTestFinished(judge.close);
  const app = project({
    "fairtrial.yaml": `judge: { model: openai/judge, base_url: "${judge.url}", ${PRICE} }`,
    ...files,
  });
  const cwd = app.path("host/acme/shop");
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  const git = (...args: string[]): string =>
    execFileSync("git", [...identity, ...args], { cwd, encoding: "utf8" }).trim();

  function commit(name: string, text: string): string {
    app.write({ [`host/acme/shop/${name}`]: text });
    git("add", "--all");
    git("commit", "--quiet", "--message", name);
    return git("rev-parse", "HEAD");
  }

  mkdirSync(cwd, { recursive: true });
  git("init", "--quiet", "--initial-branch=main");
  git("config", "uploadpack.allowFilter", "true");
  const fork = commit("code.c", "first\nold\nlast\n");
  const base = commit("drift.txt", "the base moved on\n");
  const dataset: object[] = [];

  /** A pull request that no branch holds, whose one reference is about line 2 of code.c, which now reads `line`. */
  function open(line: string): { head: string; url: string; id: string } {
    git("checkout", "--quiet", "--detach", fork);
    const head = commit("code.c", `first\n${line}\nlast\n`);
    git("update-ref", `refs/pull/${dataset.length + 1}/head`, head);
    git("checkout", "--quiet", "main");
    const url = `https://git.invalid/acme/shop/pull/${dataset.length + 1}`;
    const comments = [{ path: "code.c", side: "right", from_line: 2, to_line: 2, note: `About ${line}.` }];
    dataset.push({ githubPrUrl: url, source_commit: base, target_commit: head, project_main_language: "C", comments });
    app.write({ "dataset.json": JSON.stringify(dataset) });
    return { head, url, id: `acme__shop@${head.slice(0, 7)}` };
  }

  const run = ["review", "run", "--dataset", "dataset.json", "--repos-dir", "clones"];
  return { app, judge, git, fork, open, run: [...run, "--git-url", "host"], runFromItsHost: run };
}
