/** Where the gateway is. A proxy may have put it under a prefix. */
export const ROOT = new URL("../../", import.meta.url);

export const address = (path) => new URL(path.replace(/^\//, ""), ROOT);
