export const webMethods = {}; // SEAM
