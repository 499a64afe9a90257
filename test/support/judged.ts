import { onTestFinished } from "vitest";
import { project } from "./cli.ts";
import { type MockReply, type MockRequest, startMockModel } from "./mock-model.ts";

type Handler = (request: MockRequest) => MockReply | Promise<MockReply>;

export const verdict = (score: number): string => JSON.stringify({ criteria: { good: { reason: "Seen.", score } } });

export async function mockModel(handler: Handler) {
  const model = await startMockModel(handler);
  onTestFinished(model.close);
  return model;
}

/**
 * Scenarios s1…sN on a mock model, each with one gate (the reply must not say "bad") and one judged criterion.
 * With the mock's usual usage, a target's call costs $0.01 and a judge's $0.001.
 */
export async function judgedProject(size: number, answer: Handler, judgement: Handler = () => verdict(1)) {
  const [target, judge] = [await mockModel(answer), await mockModel(judgement)];
  const scenarios = Array.from({ length: size }, (_, n) => `  - { id: s${n + 1}, prompt: q${n + 1} }`);
  const app = project({
    "fairtrial.yaml": `targets:
  bot: { model: openai/bot, base_url: "${target.url}", price: { input: 1000, output: 0 } }
judge: { model: openai/judge, base_url: "${judge.url}", price: { input: 100, output: 0 } }
defaults:
  gates: [{ not_contains: bad }]
  rubric: { criteria: [{ id: good, description: The reply is good. }] }
scenarios:
${scenarios.join("\n")}
`,
  });
  const edit = (from: string | RegExp, to: string): void =>
    app.write({ "fairtrial.yaml": app.read("fairtrial.yaml").replace(from, to) });
  return { app, target, judge, edit };
}
