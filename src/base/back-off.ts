/** In milliseconds, or in any other unit that both limits share. */
export interface BackOff {
  first: number;
  longest: number;
  factor?: number;
}

/** How long to wait after `failures` earlier failures in a row. */
export function backOff(failures: number, { first, longest, factor = 2 }: BackOff): number {
  return Math.min(first * factor ** failures, longest);
}
