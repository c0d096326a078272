// Which comments are new to this browser.

/**
 * @typedef {object} Seen Which of a thread's comments have been shown.
 * @property {number} count How many were live.
 * @property {number} newest The highest ID. IDs rise with time, so any above it is new.
 * @property {number[]} awaited Lower IDs that were delayed or could not be read, and so will be new too.
 */

const MAX_AWAITED_PER_VISIT = 50;

/** @returns {Seen} What has been seen once all of this thread is shown. */
function seenIn(thread) {
  const delayed = thread.comments.filter((comment) => comment.state === "delayed");
  return {
    count: thread.comment_count,
    newest: thread.comments.reduce((newest, comment) => Math.max(newest, comment.id), 0),
    awaited: [...delayed, ...thread.missing].slice(0, MAX_AWAITED_PER_VISIT).map((item) => item.id),
  };
}

/** Gives each story that has been visited `newCount`: how many comments it has gained since. */
function withNewCounts(stories) {
  const visits = readVisits();
  return stories.map((story) => {
    const seen = visits.get(story.id)?.seen;
    return seen && story.comment_count > seen.count ? { ...story, newCount: story.comment_count - seen.count } : story;
  });
}

/** Tells which comments are new: those since the last visit, and those that arrive during this one. */
class NewComments {
  ids = new Set();
  #seen;
  /** The live comments of the version before. Null until there has been one. */
  #known = null;

  /** @param {?Seen} seen Null on a first visit, when nothing counts as new yet. */
  constructor(seen) {
    this.#seen = seen;
  }

  update(thread) {
    const live = thread.comments.filter((comment) => comment.state === "live").map((comment) => comment.id);
    this.ids = new Set(live.filter((id) => this.ids.has(id) || this.#hasArrived(id)));
    this.#known = new Set(live);
  }

  #hasArrived(id) {
    if (this.#known) return !this.#known.has(id);
    return Boolean(this.#seen) && (id > this.#seen.newest || this.#seen.awaited.includes(id));
  }
}
