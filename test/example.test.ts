import { expect, test } from "vitest";
import { packageFile } from "../src/system/package.ts";
import { project } from "./support/cli.ts";

test("the support example passes", async () => {
  const { code, json } = await project().json(["run", packageFile("examples", "support", "fairtrial.yaml")]);
  expect(json.totals).toMatchObject({ trials: 72, passed: 72, cost_usd: 0 });
  expect(code).toBe(0);
});

test("the example's gates catch the buggy agent, on refunds over $2 and nowhere else", async () => {
  const { code, json } = await project().json(["run", packageFile("examples", "support", "buggy.yaml")]);
  const failures = json.results.filter(({ status }) => status !== "passed");
  expect(failures).toHaveLength(9);
  for (const failure of failures) {
    expect(failure).toMatchObject({ target: "buggy", status: "failed", scenario: expect.stringMatching(/^refund/) });
  }
  expect(code).toBe(1);
});
