export const rosterMethods = {}; // SEAM
