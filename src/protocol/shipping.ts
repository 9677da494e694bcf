export const shippingMethods = {}; // SEAM
