// One code path for a check that may wait and a check that may not.

export type Eventually<T> = T | Promise<T>;

export function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === "function";
}

/** Goes on at once with a plain value, and later with a promised one. */
export function whenReady<T, U>(value: T | PromiseLike<T>, next: (ready: T) => Eventually<U>): Eventually<U> {
  return isPromise(value) ? Promise.resolve(value).then(next) : next(value);
}

/** A synchronous check has met a promise. */
export class MustWait extends Error {
  constructor(abandoned: PromiseLike<unknown>) {
    super();
    // Nobody will wait for it, and an unhandled rejection would end the process.
    abandoned.then(undefined, () => undefined);
  }
}

/** Whether this package or Zod threw because it met a promise in a synchronous check. */
export function isWaiting(thrown: unknown): boolean {
  return thrown instanceof MustWait || (thrown instanceof Error && thrown.constructor.name === "$ZodAsyncError");
}
