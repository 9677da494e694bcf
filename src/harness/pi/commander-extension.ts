/** The extension that wakes Pi: where it is in the package, and where it goes in a project. */
export const PI_EXTENSION = { template: "templates/pi/vx.js", path: ".pi/extensions/vx.js" };
