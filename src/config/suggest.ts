import { distance } from "fastest-levenshtein";

/** The known name that a misspelt one was probably meant to be. */
export function closestName(name: string, known: readonly string[]): string | undefined {
  const word = name.slice(0, 100).toLowerCase();
  const [best] = known
    .map((candidate) => ({ candidate, edits: distance(word, candidate.toLowerCase()) }))
    .filter(
      ({ candidate, edits }) =>
        edits <= Math.max(2, word.length / 3) || (word.length > 2 && candidate.toLowerCase().startsWith(word)),
    )
    .sort((a, b) => a.edits - b.edits);
  return best?.candidate;
}

/** A hint for an unknown name: the closest known name, or else all of them. */
export function suggest(name: string, known: readonly string[]): string {
  const closest = closestName(name, known);
  return closest ? `Did you mean "${closest}"?` : `Use one of: ${known.join(", ")}.`;
}
