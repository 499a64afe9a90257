export function pageCount(items, size) {
  return Math.floor(items.length / size);
}

/** Pages count from 1. One that does not exist is empty. */
export function page(items, size, number) {
  if (number < 1 || number > pageCount(items, size)) return [];
  return items.slice((number - 1) * size, number * size);
}
