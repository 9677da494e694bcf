export function formatDollars(cost: number | null): string {
  if (cost === null) return "unknown";
  return cost > 0 && cost < 0.01 ? "<$0.01" : `$${cost.toFixed(2)}`;
}

export function formatTokens(tokens: number): string {
  if (tokens < 1000) return String(tokens);
  return tokens < 1e6 ? `${(tokens / 1e3).toFixed(1)}k` : `${(tokens / 1e6).toFixed(1)}M`;
}

export function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${(bytes / 1e6).toFixed(1)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function formatDuration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m`;
  return seconds < 172_800 ? `${Math.floor(seconds / 3600)}h` : `${Math.floor(seconds / 86_400)}d`;
}

/** The time since an ISO 8601 moment. */
export function formatAge(since: string): string {
  return formatDuration(Date.now() - Date.parse(since));
}

/** A cost, marked where part of the work had no price. */
export function formatCost({ cost, unpricedTokens = 0 }: { cost: number | null; unpricedTokens?: number }): string {
  return cost !== null && unpricedTokens > 0 ? `${formatDollars(cost)} + unknown` : formatDollars(cost);
}
