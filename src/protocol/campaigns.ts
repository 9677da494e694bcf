export const campaignMethods = {}; // SEAM

/** What `vx status` and `vx wait` show of a campaign. */
export interface CampaignSummary {
  id: string;
  status: "running" | "blocked" | "done" | "failed" | "aborted" | "shipped" | "landed";
  title: string;
  /** One line: its phase and progress, or its open question. */
  progress: string;
}
