export interface SetMetrics {
  readonly precision: number;
  readonly recall: number;
  readonly f1: number;
}

export function f1(precision: number, recall: number): number {
  return precision + recall === 0 ? 0 : (2 * precision * recall) / (precision + recall);
}

/** Repeats count once. Observing nothing is precise only when nothing was expected. */
export function setMetrics<T>(observed: Iterable<T>, expected: Iterable<T>): SetMetrics {
  const [seen, wanted] = [new Set(observed), new Set(expected)];
  const shared = overlap(seen, wanted);
  const precision = seen.size === 0 ? Number(wanted.size === 0) : shared / seen.size;
  const recall = wanted.size === 0 ? 1 : shared / wanted.size;
  return { precision, recall, f1: f1(precision, recall) };
}

/** Intersection over union. Two empty sets are equal, and score 1. */
export function jaccard<T>(a: Iterable<T>, b: Iterable<T>): number {
  const [left, right] = [new Set(a), new Set(b)];
  const shared = overlap(left, right);
  const union = left.size + right.size - shared;
  return union === 0 ? 1 : shared / union;
}

function overlap<T>(a: ReadonlySet<T>, b: ReadonlySet<T>): number {
  let shared = 0;
  for (const item of a) if (b.has(item)) shared++;
  return shared;
}
