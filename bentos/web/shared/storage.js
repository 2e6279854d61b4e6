// Browser storage, which throws wherever the user has switched it off.

function guarded(area) {
  const fallback = new Map();
  return {
    get(name) {
      try {
        return window[area].getItem(`shokado.${name}`);
      } catch {
        return fallback.get(name) ?? null;
      }
    },
    set(name, value) {
      try {
        window[area].setItem(`shokado.${name}`, value);
      } catch {
        fallback.set(name, value);
      }
    },
  };
}

export const forThisTab = guarded("sessionStorage");
export const forThisBrowser = guarded("localStorage");
