export const wakeMethods = {}; // SEAM
