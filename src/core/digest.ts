/**
 * A 53-bit digest, for telling texts apart without keeping them. Unlike `fingerprint` it also runs in a browser
 * and is cheap enough for every line of a large log, but it is no defence against a crafted collision.
 */
export function digest(text: string): number {
  let low = text.length;
  let high = 0x2545f491;
  for (let at = 0; at < text.length; at += 2) {
    // Past the end, charCodeAt would give NaN and a slower loop.
    const pair = text.charCodeAt(at) | (at + 1 < text.length ? text.charCodeAt(at + 1) << 16 : 0);
    low = Math.imul(low ^ pair, 0x9e3779b1);
    low ^= low >>> 15;
    high = Math.imul(high + low, 0x85ebca6b);
    high ^= high >>> 13;
  }
  return (high >>> 11) * 2 ** 32 + (low >>> 0);
}
