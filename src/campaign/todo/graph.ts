export interface Node {
  id: string;
  after: string[];
}

/** Each node's wave, from 1. A node in a cycle, or after one, has none. Unknown ids in `after` are passed over. */
export function wavesOf(nodes: Node[]): Map<string, number> {
  const followers = new Map<string, Node[]>(nodes.map(({ id }) => [id, []]));
  const awaited = new Map<string, number>();
  for (const node of nodes) {
    const known = node.after.filter((id) => followers.has(id));
    for (const id of known) followers.get(id)?.push(node);
    awaited.set(node.id, known.length);
  }
  const waves = new Map(nodes.filter(({ id }) => awaited.get(id) === 0).map(({ id }) => [id, 1]));
  // A map's iterator also visits what is added meanwhile, so this goes wave by wave.
  for (const [id, wave] of waves) {
    for (const follower of followers.get(id) ?? []) {
      const left = (awaited.get(follower.id) ?? 0) - 1;
      awaited.set(follower.id, left);
      if (left === 0) waves.set(follower.id, wave + 1);
    }
  }
  return waves;
}

export function widestWave(nodes: Node[]): number {
  const widths = new Map<number, number>();
  for (const wave of wavesOf(nodes).values()) widths.set(wave, (widths.get(wave) ?? 0) + 1);
  return Math.max(0, ...widths.values());
}

/** The ids along one cycle, each after the next, ending with the first again. */
export function findCycle(nodes: Node[]): string[] | undefined {
  const waves = wavesOf(nodes);
  const stuck = new Map(nodes.filter(({ id }) => !waves.has(id)).map(({ id, after }) => [id, after]));
  const path: string[] = [];
  for (let [id] = stuck.keys(); id !== undefined; id = stuck.get(id)?.find((other) => stuck.has(other))) {
    if (path.includes(id)) return [...path.slice(path.indexOf(id)), id];
    path.push(id);
  }
  return undefined;
}
