/** Costs one system call, but cannot tell a process from a later one with its id. */
export function pidExists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
