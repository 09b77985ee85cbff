/** Stops waiting when the signal aborts, whether or not the caller's function heeds it. */
export async function abortable<T>(work: T | PromiseLike<T>, signal: AbortSignal | undefined): Promise<T> {
  if (!signal) return work;
  let wake = (): void => undefined;
  const aborted = new Promise<void>((resolve) => (wake = () => resolve()));
  signal.addEventListener("abort", wake);
  if (signal.aborted) wake();
  try {
    return (await Promise.race([work, aborted]).finally(() => signal.throwIfAborted())) as T;
  } finally {
    signal.removeEventListener("abort", wake);
  }
}
