/**
 * Ends every process whose environment has `variable=value`, and all their descendants, whatever their process group:
 * politely, then by force. It resolves when none is left.
 */
export async function endMarkedProcesses(_variable: string, _value: string): Promise<void> {
  // SEAM
}
