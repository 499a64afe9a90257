/** The most that one reply may hold, whichever way it arrives. */
export const MAX_REPLY_BYTES: number = 32 * 1024 * 1024;
