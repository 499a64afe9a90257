import { expect, test } from "vitest";
import { Limiter } from "./limiter.ts";

const signal = new AbortController().signal;

/** How many calls an idle limiter lets in at once, up to 100. */
function capacityOf(limiter) {
  const controller = new AbortController();
  let admitted = 0;
  while (admitted < 100 && limiter.enter(controller.signal)?.catch(() => {}) === undefined) admitted++;
  controller.abort();
  for (let n = 0; n < admitted; n++) limiter.leave();
  return admitted;
}

test("a burst of refusals halves the limit once, and successes restore it", () => {
  const limiter = new Limiter();
  expect(capacityOf(limiter)).toBe(100);
  for (let n = 0; n < 16; n++) limiter.enter(signal);
  const { round } = limiter;
  for (let n = 0; n < 16; n++) limiter.throttled(round);
  for (let n = 0; n < 16; n++) limiter.leave();
  expect(capacityOf(limiter)).toBe(8);
  for (let n = 0; n < 85; n++) limiter.succeeded();
  expect(capacityOf(limiter)).toBe(16);
});

test("a call that gives up waiting takes no place", async () => {
  const limiter = new Limiter();
  limiter.enter(signal);
  limiter.throttled(limiter.round);
  const controller = new AbortController();
  const [first, second] = [limiter.enter(controller.signal), limiter.enter(signal)];
  controller.abort(new Error("stop"));
  await expect(first).rejects.toThrow("stop");
  limiter.leave();
  await second;
  limiter.leave();
  expect(capacityOf(limiter)).toBe(1);
});
