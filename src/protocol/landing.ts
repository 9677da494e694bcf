export const landingMethods = {}; // SEAM
