/** Remembers the last few results by key, and shares work that is under way. A failure is forgotten. */
export function memo<Value>(size: number): (key: string, work: () => Promise<Value>) => Promise<Value> {
  const kept = new Map<string, Promise<Value>>();
  return (key, work) => {
    const value = kept.get(key) ?? work();
    kept.delete(key);
    kept.set(key, value);
    value.catch(() => kept.delete(key));
    for (const oldest of kept.keys()) if (kept.size > size) kept.delete(oldest);
    return value;
  };
}
