// The tree that a thread's flat list of comments stands for. Nothing here recurses, so any depth will do.

/**
 * @typedef {object} Relatives One comment's relatives, each as an index into the list.
 * @property {?number} parent
 * @property {?number} root Its ancestor at the top level.
 * @property {?number} previous The sibling before it.
 * @property {?number} next The first comment that is neither it nor under it.
 * @property {number} end The index just past its last reply.
 */

/** @returns {Relatives[]} One for each comment. */
function outlineOf(comments) {
  const outline = [];
  const ancestors = [];
  comments.forEach(({ depth }, index) => {
    let previous = null;
    while (ancestors.length && comments[ancestors.at(-1)].depth >= depth) {
      previous = ancestors.pop();
      outline[previous].next = index;
      outline[previous].end = index;
    }
    const parent = ancestors.at(-1) ?? null;
    outline.push({ parent, root: ancestors[0] ?? null, previous, next: null, end: comments.length });
    ancestors.push(index);
  });
  return outline;
}
