import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { startClock } from "./clock.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

test("the harness's own waits count toward neither latency nor the timeout", async () => {
  const clock = startClock(1, new AbortController().signal);
  await vi.advanceTimersByTimeAsync(50);
  const queued = [clock.offTheClock(wait(5000)), clock.offTheClock(wait(9000))];
  await vi.advanceTimersByTimeAsync(9000);
  await Promise.all(queued);
  expect(clock.read()).toBe(50);
  await vi.advanceTimersByTimeAsync(949);
  expect(clock.signal.aborted).toBe(false);
  await vi.advanceTimersByTimeAsync(1);
  expect(clock.signal.reason).toMatchObject({ nature: "limit" });
});
