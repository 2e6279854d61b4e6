// How a target cuts one picture's canvas.

/** Width and height of a whole tile. The last column and row may be cut short. */
function tileSize({ width, height, columns, rows }, rule) {
  if (rule.rule === "capped_tiles") return [rule.tile_px, rule.tile_px];
  if (rule.rule === "crop_units" && columns * rows > 1) {
    return Array(2).fill(Math.max(1, Math.floor(Math.min(width, height) / 1.5)));
  }
  return [Math.ceil(width / columns), Math.ceil(height / rows)];
}

/** Each tile's box, as fractions of the canvas, row by row. */
export function tileBoxes(layout, rule) {
  const [across, down] = tileSize(layout, rule);
  const x = (column) => Math.min(1, (column * across) / layout.width);
  const y = (row) => Math.min(1, (row * down) / layout.height);
  return Array.from({ length: layout.columns * layout.rows }, (_, at) => {
    const [row, column] = [Math.floor(at / layout.columns), at % layout.columns];
    return [x(column), y(row), x(column + 1), y(row + 1)];
  });
}

/** Where a picture lies on a canvas: all over it, or centred between bars of padding. */
export function pictureBox(picture, canvas, padded) {
  if (!padded) return [0, 0, 1, 1];
  const scale = Math.min(canvas.width / picture.width, canvas.height / picture.height);
  const left = (1 - (scale * picture.width) / canvas.width) / 2;
  const top = (1 - (scale * picture.height) / canvas.height) / 2;
  return [left, top, 1 - left, 1 - top];
}

export const patchCounts = ({ width, height }, { patch_px }) =>
  [width, height].map((side) => Math.ceil(side / patch_px));

export function describeCut(layout, rule) {
  if (rule.patch_px)
    return `${patchCounts(layout, rule).join(" × ")} patches of ${rule.patch_px} px`;
  if (layout.columns * layout.rows === 1) return "one tile";
  return `${layout.columns} × ${layout.rows} tiles of ${tileSize(layout, rule)[0]} px`;
}
