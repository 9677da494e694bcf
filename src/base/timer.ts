/** Node fires a timer at once if it is given a longer delay than this, in milliseconds. */
export const LONGEST_TIMER = 2 ** 31 - 1;
