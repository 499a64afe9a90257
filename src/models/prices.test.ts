import { calcPrice, findProvider } from "@pydantic/genai-prices";
import { expect, test } from "vitest";
import { connectModel } from "./model.ts";
import { costAt } from "./prices.ts";

const MILLION = { input_tokens: 1e6, output_tokens: 0 };
const costOf = (spec, tokens = MILLION) => connectModel({ api_key: "k", ...spec }, {}).costOf(tokens);

test("cached tokens cost the full rate unless they have their own", () => {
  const tokens = { input_tokens: 1000, cached_tokens: 900, output_tokens: 100 };
  expect(costAt({ input: 1, cached_input: 0.1, output: 4 }, tokens)).toBeCloseTo(0.00059, 12);
  expect(costAt({ input: 1, output: 4 }, tokens)).toBeCloseTo(0.0014, 12);
});

test("a known model is priced from the table, behind a gateway too", async () => {
  expect(await costOf({ model: "openai/gpt-5-mini" })).toBeCloseTo(0.25);
  expect(await costOf({ model: "openai/gpt-5-mini", base_url: "http://gateway/v1" })).toBeCloseTo(0.25);
  expect(await costOf({ model: "openai/gpt-5-mini" }, { ...MILLION, cached_tokens: 1e6 })).toBeCloseTo(0.025);
  for (const model of ["anthropic/claude-sonnet-4-5", "openrouter/openai/gpt-5-mini"]) {
    expect(await costOf({ model })).toBeGreaterThan(0);
  }
});

test("a long prompt pays the higher tier", async () => {
  const model = "google/gemini-2.5-pro";
  expect(await costOf({ model }, { input_tokens: 1e5, output_tokens: 0 })).toBeCloseTo(0.125);
  expect(await costOf({ model })).toBeCloseTo(2.5);
});

test("a compatible service is priced at its own rates", async () => {
  const model = "openai/llama-3.3-70b-versatile";
  expect(await costOf({ model, base_url: "https://api.groq.com/openai/v1" })).toBeGreaterThan(0);
  expect(await costOf({ model, base_url: "http://box/v1" })).toBeNull();
});

test("only local Ollama is free", async () => {
  expect(await costOf({ model: "ollama/qwen3" })).toBe(0);
  for (const model of ["ollama/gpt-oss:120b-cloud", "ollama-cloud/gpt-oss:120b", "openai/my-deployment"]) {
    expect(await costOf({ model })).toBeNull();
  }
  expect(await costOf({ model: "ollama/qwen3", price: { input: 2, output: 0 } })).toBe(2);
});

test.each(["openai", "anthropic", "google"])(
  "every %s price agrees with the table's own calculator",
  async (providerId) => {
    const { models } = findProvider({ providerId });
    expect(models.length).toBeGreaterThan(10);
    for (const { id } of models) {
      for (const input_tokens of [1000, 200_000, 200_001, 900_000]) {
        const tokens = { input_tokens, output_tokens: 70, cache_write_tokens: 200, cache_write_1h_tokens: 50 };
        const expected = calcPrice({ ...tokens, cache_read_tokens: 300 }, id, { providerId })?.total_price;
        const cost = await costOf({ model: `${providerId}/${id}` }, { ...tokens, cached_tokens: 300 });
        expect(cost, id).toEqual(expected === undefined ? null : expect.closeTo(expected, 9));
      }
    }
  },
);
