import type { GraphItem } from "../../protocol/pages.ts";

const NODE = { width: 184, height: 54, across: 40, down: 12 };

/** A campaign's items in waves from left to right, each joined to those that it comes after. */
export function Graph({ items, onPick }: { items: GraphItem[]; onPick(item: GraphItem, element: Element): void }) {
  const places = layOut(items);
  const width = Math.max(0, ...[...places.values()].map(({ x }) => x)) + NODE.width;
  const height = Math.max(0, ...[...places.values()].map(({ y }) => y)) + NODE.height;
  const edges = items.flatMap((item) =>
    item.after.flatMap((id) => {
      const [from, to] = [places.get(id), places.get(item.id)];
      if (!from || !to) return [];
      const [x, y, toY] = [to.x - NODE.across, from.y + NODE.height / 2, to.y + NODE.height / 2];
      const bend = x + NODE.across / 2;
      const isMet = items.some((each) => each.id === id && each.status === "done");
      const path = `M${from.x + NODE.width} ${y}H${x}C${bend} ${y} ${bend} ${toY} ${to.x} ${toY}`;
      return <path key={`${id} ${item.id}`} class={isMet ? "met" : ""} d={path} />;
    }),
  );
  return (
    <div class="graph-scroll">
      <div class="graph" style={{ width: `${width}px`, height: `${height}px` }}>
        <svg width={width} height={height} aria-hidden="true">
          {edges}
        </svg>
        {items.map((item) => (
          <button
            type="button"
            key={item.id}
            class={`node status-${item.status}`}
            style={{
              left: `${places.get(item.id)?.x}px`,
              top: `${places.get(item.id)?.y}px`,
              width: `${NODE.width}px`,
              height: `${NODE.height}px`,
            }}
            title={[item.title, item.detail, item.after.length > 0 && `After ${item.after.join(", ")}`]
              .filter(Boolean)
              .join("\n")}
            onClick={(event) => onPick(item, event.currentTarget)}
          >
            <span class="node-head">
              <span class="dot" />
              {item.id}
              <span class="node-status">{item.status}</span>
            </span>
            <span class="node-title">{item.title}</span>
          </button>
        ))}
      </div>
    </div>
  );
}

/** Each item sits as near as it can to the height of those before it, so that few lines cross. */
function layOut(items: GraphItem[]): Map<string, { x: number; y: number }> {
  const places = new Map<string, { x: number; y: number }>();
  const wanted = ({ after }: GraphItem): number =>
    after.reduce((sum, id) => sum + (places.get(id)?.y ?? 0), 0) / (after.length || 1);
  const waves = [...new Set(items.map(({ wave }) => wave))].sort((a, b) => a - b);
  const tallest = Math.max(...waves.map((wave) => items.filter((item) => item.wave === wave).length));
  const step = NODE.height + NODE.down;
  for (const [column, wave] of waves.entries()) {
    const members = items.filter((item) => item.wave === wave).sort((a, b) => wanted(a) - wanted(b));
    let free = 0;
    for (const [index, item] of members.entries()) {
      const y = Math.max(free, Math.min(wanted(item), (tallest - members.length + index) * step));
      places.set(item.id, { x: column * (NODE.width + NODE.across), y });
      free = y + step;
    }
  }
  return places;
}
