export const setupMethods = {}; // SEAM
