// Finds the words that differ between a removed line and the line that took its place.

/** @typedef {[number, number][]} Ranges */

/** The comparison is quadratic, so a longer stretch of differing words is marked as one. */
const MOST_PAIRS = 40_000;

/**
 * @param {string} line
 * @param {number} indent The indentation that both lines share, which counts as a word of its own.
 */
function words(line, indent) {
  return [line.slice(0, indent), ...(line.slice(indent).match(/[\p{L}\p{N}\p{M}_]+|\s+|./gsu) ?? [])];
}

/**
 * Says, for each word of each line, whether it belongs to their longest common subsequence.
 * @param {string[]} a
 * @param {string[]} b
 */
function shared(a, b) {
  const [inA, inB] = [a.map(() => false), b.map(() => false)];
  let [start, endA, endB] = [0, a.length, b.length];
  for (; start < endA && start < endB && a[start] === b[start]; start++) inA[start] = inB[start] = true;
  while (endA > start && endB > start && a[endA - 1] === b[endB - 1]) inA[--endA] = inB[--endB] = true;
  const [rows, columns] = [endA - start, endB - start];
  if (rows * columns > MOST_PAIRS) return [inA, inB];

  const width = columns + 1;
  const longest = new Uint16Array((rows + 1) * width);
  for (let i = rows - 1; i >= 0; i--) {
    for (let j = columns - 1; j >= 0; j--) {
      const cell = i * width + j;
      longest[cell] =
        a[start + i] === b[start + j]
          ? longest[cell + width + 1] + 1
          : Math.max(longest[cell + width], longest[cell + 1]);
    }
  }
  for (let i = 0, j = 0; i < rows && j < columns; ) {
    if (a[start + i] === b[start + j]) inA[start + i++] = inB[start + j++] = true;
    else if (longest[(i + 1) * width + j] >= longest[i * width + j + 1]) i++;
    else j++;
  }
  return [inA, inB];
}

/**
 * @param {string[]} list
 * @param {boolean[]} kept
 */
function differences(list, kept) {
  /** @type {Ranges} */
  const ranges = [];
  let [at, same, total] = [0, 0, 0];
  for (const [index, word] of list.entries()) {
    const weight = word.trim().length;
    total += weight;
    const last = ranges.at(-1);
    if (kept[index]) same += weight;
    // One shared space or dot between two changes would only break the mark in two.
    else if (last && at - last[1] <= 1) last[1] = at + word.length;
    else ranges.push([at, at + word.length]);
    at += word.length;
  }
  return { ranges, same, total };
}

/**
 * Compares two lines. `likeness` runs from 0, for nothing in common, to 1.
 * @param {string} before
 * @param {string} after
 * @returns {{ before: Ranges, after: Ranges, likeness: number }}
 */
export function compareWords(before, after) {
  let indent = 0;
  while (before[indent] === after[indent] && /[ \t]/.test(before.charAt(indent))) indent++;
  const [a, b] = [words(before, indent), words(after, indent)];
  const [inA, inB] = shared(a, b);
  const [old, now] = [differences(a, inA), differences(b, inB)];
  const total = old.total + now.total;
  return { before: old.ranges, after: now.ranges, likeness: total ? (old.same + now.same) / total : 1 };
}
