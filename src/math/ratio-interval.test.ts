import { expect, test } from "vitest";
import { ratioInterval } from "./intervals.ts";
import { seededRandom } from "./random.ts";

test("a ratio's interval covers the truth when clusters differ in size and in rate", () => {
  const random = seededRandom(987654321);
  const cluster = () => {
    const [trials, rate] = [1 + Math.floor(random() * 20), random() < 0.5 ? 0.05 : 0.55];
    return { trials, successes: Array.from({ length: trials }).filter(() => random() < rate).length };
  };
  const intervals = Array.from({ length: 1000 }, () => ratioInterval(Array.from({ length: 30 }, cluster)));
  const covered = intervals.filter(({ low, high }) => low <= 0.3 && 0.3 <= high).length;
  expect(covered).toBeGreaterThan(930);
  expect(covered).toBeLessThan(980);
});

test("one cluster, or nothing counted, says nothing about others", () => {
  const none = { successes: 0, trials: 0 };
  expect(ratioInterval([{ successes: 9, trials: 10 }])).toEqual({ low: 0, high: 1 });
  expect(ratioInterval([none, none])).toEqual({ low: 0, high: 1 });
});
